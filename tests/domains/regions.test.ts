import { describe, expect, test } from "vitest";
import { Environment } from "../../src/core/environment.ts";
import { Simulation } from "../../src/core/simulation.ts";
import { released, SETTINGS } from "../support/language-release.ts";
import { bundledPack, hasShared, officialPack } from "../support/shared.ts";

const open = async (variant) => {
  const { world, task } = await variant();
  return Simulation.open(world, task, SETTINGS);
};

async function toolsOf(variant) {
  const environment = await Environment.start((await variant()).world);
  const call = async (name: string, args: object) =>
    (await environment.call({ id: "1", requestor: "assistant", name, arguments: JSON.stringify(args) })).content;
  return { environment, call };
}

describe("a 2.0 release", async () => {
  const hotel = await bundledPack("hotel");
  const { en, pt, control } = await released(hotel);

  test("gives a language its own tasks, policy and prompts", async () => {
    const simulation = await open(pt);
    expect(simulation.language.record).toMatchObject({
      language: "pt",
      persona_id: "female",
      agent_greeting: "Hi in pt",
    });
    expect(simulation.policy).toMatch(
      /^Say 'Transferindo.' and stop.\n\nFrom afar.\nSpeak pt.\nTool names.*local script/,
    );
    expect(simulation.prompt("user").system).toMatch(
      /^Play. \n\nUse Portuguese in this chat, Belém.\n\nPersona:\n\nYou are female.\n\n\n.* in BRL.*\n\nGlossary.\nEnd.[\s\S]*\n\nStill Portuguese.$/,
    );
    expect(simulation.prompt("assistant").tools[0].function.description).toMatch(/\n\n.*BRL.*America\/Sao_Paulo/);
  });

  test("keeps the English data and tasks under the language's ids, if asked", async () => {
    const simulation = await open(control);
    expect(simulation.task).toMatchObject({ id: "6_pt_identity", ticket: "Replaced." });
    expect(simulation.policy).toContain("Records are in English");
    expect(simulation.prompt("user").system).toContain("in USD");
    expect(JSON.stringify(simulation.prompt("assistant").tools)).not.toContain("BRL");
  });

  test("replaces English tasks by id, and gives English no directive", async () => {
    const simulation = await open(en);
    expect(simulation.task.ticket).toBe("Replaced.");
    expect(simulation.prompt("user").system).toMatch(/^Play. \n\nPersona:/);
  });

  test("takes a domain from the revised extension, without an English control", async () => {
    const added = await released(hotel, undefined, { asExtension: true });
    expect(added.control).toBeUndefined();
    expect(JSON.stringify((await open(added.pt)).prompt("assistant").tools)).not.toContain("BRL");
  });

  test.each([
    [{ metadata: {} }, /no metadata for the task 6_pt_identity/],
    [{ domain: "other" }, /is for other in pt/],
    [{ runtime_rules_version: "regional-tools-v2" }, /only regional-tools-v1 is known/],
    [{ database: {} }, /multilingual\/pt\/bundle.json/],
    [{ knowledge_document_overrides: { gone: {} } }, /replaces documents\/gone.json/],
  ])("refuses a bundle with %j", async (fault, cause) => {
    await expect(released(hotel, (bundle) => Object.assign(bundle, fault))).rejects.toThrow(cause);
  });
});

describe.skipIf(!hasShared)("the tools of 2.0", () => {
  test("airline folds ids, scales its fees and lists the region's airports", async () => {
    const { pt } = await released(await officialPack("airline"), (bundle) => {
      bundle.airports = { GRU: "São Paulo" };
    });
    const { environment, call } = await toolsOf(pt);
    const { users, flights } = environment.world.agentDb;
    const [user_id, user] = Object.entries(users).find(([, one]) => /credit/.test(Object.keys(one.payment_methods)[0]));
    const [flight_number, { dates }] = Object.entries(flights)[0];
    const [date, { prices }] = Object.entries(dates).find(([, day]) => day.available_seats?.economy > 0);
    const trip = {
      ...{
        user_id: ` ${user_id.toUpperCase()}`,
        origin: "A",
        destination: "B",
        flight_type: "one_way",
        cabin: "economy",
      },
      flights: [{ flight_number: flight_number.toLowerCase(), date }],
      passengers: [{ first_name: "A", last_name: "B", dob: "2000-01-01" }],
      payment_methods: [{ payment_id: Object.keys(user.payment_methods)[0], amount: prices.economy + 5 * (30 + 50) }],
      ...{ total_baggages: 1, nonfree_baggages: 1, insurance: "yes" },
    };
    const booking = await call("book_reservation", trip);
    expect(JSON.parse(booking)).toMatchObject({ user_id, flights: [{ flight_number }] });
    expect(await call("book_reservation", { ...trip, nonfree_baggages: 0 })).toContain(
      `costs ${prices.economy + 150}.0,`,
    );
    const spoken = { user_id: user_id.toUpperCase(), amount: 5 };
    expect(await call("send_certificate", spoken)).toContain(`to ${spoken.user_id},`);
    expect(await call("get_flight_status", { flight_number: "hat001", date: "never" })).toContain("hat001 does not");
    expect(JSON.parse(await call("list_all_airports", {}))).toEqual([{ iata: "GRU", city: "São Paulo" }]);
    const specs = JSON.stringify(environment.toolSpecs("assistant"));
    expect(specs).toContain("Its worth in BRL.");
    expect(specs).toContain("codes that list_all_airports gives");
  });

  test("retail folds names and addresses, keeps ids and zips exact, and refuses two matches", async () => {
    let id = "";
    const { pt } = await released(await officialPack("retail"), ({ database: { users } }) => {
      const [first, second] = Object.values(users);
      id = first.user_id;
      Object.assign(first, { name: { first_name: "João", last_name: "Araújo" }, email: "é@example.com" });
      first.address.zip = "01310-100";
      second.email = "E@example.com";
    });
    const { call } = await toolsOf(pt);
    const name = { first_name: " JOAO", last_name: "araujo" };
    expect(await call("find_user_id_by_name_zip", { ...name, zip: "01310-100" })).toBe(id);
    expect(await call("find_user_id_by_name_zip", { ...name, zip: "01310100" })).toBe("Error: No customer matches");
    expect(await call("find_user_id_by_email", { email: "e@example.com" })).toBe(
      "Error: More than one customer matches",
    );
    expect(await call("get_user_details", { user_id: id.toUpperCase() })).toMatch(/^Error/);
  });

  test("telecom compares a number's digits, and speaks of the region's money", async () => {
    const customer_id = "lucia_rodriguez_1001";
    let customer = {};
    const { pt } = await released(await officialPack("telecom"), ({ database }) => {
      customer = Object.assign(database.customers[0], { customer_id, full_name: "Lucía Rodríguez" });
    });
    const { call } = await toolsOf(pt);
    const line = { customer_id, line_id: customer.line_ids[0] };
    expect(await call("get_customer_by_phone", { phone_number: customer.phone_number.replaceAll("-", " ") })).toContain(
      customer_id,
    );
    expect(await call("get_customer_by_name", { full_name: "LUCIA RODRIGUEZ", dob: customer.date_of_birth })).toContain(
      customer_id,
    );
    expect(JSON.parse(await call("get_details_by_id", { id: customer_id })).full_name).toBe("Lucía Rodríguez");
    expect(await call("refuel_data", { ...line, gb_amount: 1 })).toMatch(/costing BRL \d+\.\d\d"/);
    expect(await call("suspend_line", { ...line, reason: "Away" })).toContain("BRL 25.00 a month");
  });

  test.each([
    ["EUR", "1", "Europe/Madrid", "EUR 5.00"],
    ["BRL", "5", "America/Sao_Paulo", "BRL 25.00"],
    ["INR", "80", "Asia/Kolkata", "INR 400.00"],
    ["CNY", "7", "Asia/Shanghai", "CNY 35.00"],
    ["KRW", "1000", "Asia/Seoul", "KRW 5000.00"],
  ])("%s scales a fee by %s, and both sides' tools name %s", async (currency_code, currency_scale, time_zone, fee) => {
    const { pt } = await released(await officialPack("telecom"), ({ settings }) => {
      Object.assign(settings, { currency_code, currency_scale, time_zone });
    });
    const { environment, call } = await toolsOf(pt);
    expect(await call("suspend_line", { customer_id: "C1001", line_id: "L1001", reason: "Away" })).toContain(fee);
    for (const { function: tool } of [...environment.toolSpecs("assistant"), ...environment.toolSpecs("user")])
      expect(tool.description).toMatch(new RegExp(`\\n\\n.*${currency_code}.*${time_zone}`));
  });

  test("telecom refuses a number without digits, with other digits, or with two holders", async () => {
    const { pt } = await released(await officialPack("telecom"), ({ database: { customers } }) => {
      for (const [position, number] of ["91 000", "91-000", "92 000", "none"].entries())
        customers[position].phone_number = number;
    });
    const { call } = await toolsOf(pt);
    const found = (phone_number: string) => call("get_customer_by_phone", { phone_number });
    expect(JSON.parse(await found("(92) 000")).phone_number).toBe("92 000");
    for (const number of ["91000", "", "१92000"])
      expect(await found(number)).toBe(`Error: No customer has the number ${number}`);
  });
});
