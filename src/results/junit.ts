export interface TestCase {
  name: string;
  seconds?: number | undefined;
  fault?: "failure" | "error" | "skipped" | undefined;
  message?: string;
  /** By default the message. */
  detail?: string;
}

export interface Counts {
  tests: number;
  failures: number;
  errors: number;
  skipped: number;
}

/** XML 1.0 has no way to write most control characters. */
function xml(text: string): string {
  const legal = text.toWellFormed().replace(/(?![\t\n\r])[\p{Cc}\uFFFE\uFFFF]/gu, "\uFFFD");
  return legal.replace(/[&<>"\t\n\r]/g, (char) => `&#${char.charCodeAt(0)};`);
}

export function countsOf(cases: TestCase[]): Counts {
  const having = (fault: TestCase["fault"]): number => cases.filter((one) => one.fault === fault).length;
  return { tests: cases.length, failures: having("failure"), errors: having("error"), skipped: having("skipped") };
}

const totals = ({ tests, failures, errors }: Counts): string =>
  `tests="${tests}" failures="${failures}" errors="${errors}"`;

/** JUnit XML in pieces, since a run's cases are streamed and an XML library would hold them all. */
export const junitXml = {
  open: (counts: Counts): string =>
    `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="tau-edge" ${totals(counts)}>\n`,
  openSuite: (name: string, counts: Counts): string =>
    `<testsuite name="${xml(name)}" ${totals(counts)} skipped="${counts.skipped}">\n`,
  properties(properties: Record<string, string | number>): string {
    const lines = Object.entries(properties).map(
      ([name, value]) => `<property name="${xml(name)}" value="${xml(String(value))}"/>\n`,
    );
    return `<properties>\n${lines.join("")}</properties>\n`;
  },
  testCase(suite: string, { name, seconds, fault, message = "", detail = message }: TestCase): string {
    const time = seconds === undefined ? "" : ` time="${seconds.toFixed(3)}"`;
    const inside = fault ? `<${fault} message="${xml(message)}">${xml(detail)}</${fault}>` : "";
    return `<testcase classname="${xml(suite)}" name="${xml(name)}"${time}>${inside}</testcase>\n`;
  },
  closeSuite: "</testsuite>\n",
  close: "</testsuites>\n",
} as const;
