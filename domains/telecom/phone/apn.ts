import { z } from "zod";
import { isFields, validated } from "../../../src/core/index.ts";
import { type TelecomTool, tool } from "../kit.ts";
import { apnOf, searchForNetwork } from "./radio.ts";
import { button, screen, withStatusBar } from "./screen.ts";
import { Apn } from "./state.ts";

export const apnTools: TelecomTool[] = [
  screen("check_apn_settings", "Reads the access point and the picture-message server.", ({ userDb, say }) => {
    const { apn_name, mmsc_url } = apnOf(userDb.device);
    const server = mmsc_url || say`blank`;
    return say`Access point: ${apn_name}\nPicture-message server: ${server}`;
  }),

  tool({
    name: "set_apn_settings",
    description: "Replaces the access point settings. What is left out takes its default.",
    kind: "write",
    parameters: { apn_settings: z.union([Apn, z.record(z.string(), z.unknown())]) },
    run(_args, context) {
      const { userDb, sent, say } = context;
      const given = sent.apn_settings;
      // As in the reference, only an object is checked. Anything else is stored before the call fails.
      userDb.device.active_apn_settings = isFields(given) ? validated(Apn, given) : (given as unknown as Apn);
      const { apn_name } = apnOf(userDb.device);
      searchForNetwork(userDb);
      return withStatusBar(context, say`The access point is now ${apn_name}`);
    },
  }),

  button("reset_apn_settings", "Has the next restart restore the default access point.", ({ userDb, say }) => {
    apnOf(userDb.device).reset_at_reboot = true;
    searchForNetwork(userDb);
    return say`The default APN comes back after a restart.`;
  }),
];
