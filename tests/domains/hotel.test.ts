import { describe, expect, test } from "vitest";
import { unavailableNights } from "../../domains/hotel/availability.ts";
import { TODAY } from "../../domains/hotel/calendar.ts";
import data from "../../domains/hotel/db.json" with { type: "json" };
import { billFor } from "../../domains/hotel/pricing.ts";
import { getGuest, getReservation } from "../../domains/hotel/records.ts";
import { HotelDb } from "../../domains/hotel/schema.ts";
import splits from "../../domains/hotel/split_tasks.json" with { type: "json" };
import { playBuiltin } from "../../src/core/builtin.ts";
import { Environment } from "../../src/core/environment.ts";
import { actionCall } from "../../src/core/grading/checks.ts";
import { referenceActions, suitsAgent } from "../../src/core/tasks.ts";
import { bundledPack } from "../support/shared.ts";
import { testEveryTool } from "../support/tool-table.ts";

const pack = await bundledPack("hotel");
const world = await pack.world();
const tasks = await Promise.all((await pack.index()).tasks.map(({ id }) => pack.task(id)));
const db = HotelDb.parse(data);

function permutations<T>(items: T[]): T[][] {
  if (items.length < 2) return [items];
  return items.flatMap((item, index) => permutations(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));
}

describe("data", () => {
  test("the splits cover the tasks", () => {
    expect(splits.base).toEqual(tasks.map(({ id }) => id));
    expect(splits.base).toHaveLength(26);
    expect([...splits.train, ...splits.test].sort()).toEqual(splits.base.toSorted());
  });

  test("the tasks use every tool", () => {
    const used = new Set(tasks.flatMap(referenceActions).map(({ name }) => name));
    expect(used).toEqual(new Set(world.domain.tools.map(({ name }) => name)));
  });

  test("every stay is billed as the tools would bill it, to a method of its booker", () => {
    for (const stay of Object.values(db.reservations)) {
      if (stay.status !== "cancelled") expect(stay).toMatchObject(billFor(db, stay));
      expect(getGuest(db, stay.guest_id).payment_methods).toHaveProperty(stay.payment_id);
      expect(stay.extras).toEqual(stay.extras.toSorted());
    }
  });

  test("each guest's goodwill for the year is the sum of their grants", () => {
    for (const guest of Object.values(db.guests)) {
      const stays = Object.values(db.reservations).filter((stay) => stay.guest_id === guest.guest_id);
      expect(guest.goodwill_points_this_year).toBe(stays.reduce((sum, stay) => sum + stay.goodwill_points, 0));
    }
  });

  test("the policy states the tools' date, and gains the rules for tickets in solo mode", async () => {
    const { policy } = await Environment.start(world);
    const solo = await Environment.start(world, { solo: true });
    expect(policy).toContain(TODAY);
    expect(solo.policy).toBe(`${policy}\n${world.files["policy_solo.md"]}`);
  });
});

describe.each(tasks)("task $id", (task) => {
  const isRefusal = splits.refusals.includes(task.id);
  const facts = task.evaluation_criteria?.communicate_info ?? [];
  const calls = referenceActions(task).map(actionCall);

  test("builtin/reference passes, and builtin/idle passes only a refusal", async () => {
    expect((await playBuiltin(world, task, "builtin/reference")).rewardInfo.reward).toBe(1);
    expect((await playBuiltin(world, task, "builtin/idle")).rewardInfo.reward).toBe(isRefusal ? 1 : 0);
  });

  test("can be solved from a ticket, unless something must be said", async () => {
    expect(suitsAgent(task, "llm_agent_solo")).toBe(facts.length === 0);
    const { rewardInfo } = await playBuiltin(world, task, "builtin/reference", { agent: "llm_agent_solo" });
    expect(rewardInfo.reward).toBe(facts.length === 0 ? 1 : 0);
  });

  test("no reference action fails, and the last one's reply holds the facts to be told", async () => {
    const environment = await Environment.start(world, { task });
    const results = [];
    for (const call of calls) results.push(await environment.call(call));
    expect(results.filter(({ error }) => error)).toEqual([]);
    expect(environment.changes().agent.length === 0).toBe(isRefusal);
    for (const fact of facts) {
      expect(results.at(-1)?.content).toMatch(new RegExp(`: ${fact}[,}]`));
      // Facts are matched as substrings, so quoting an id must not count as telling one.
      expect(results.map(({ content }) => content).join()).not.toMatch(new RegExp(`"[\\w-]*${fact}[\\w-]*"`));
    }
  });

  test("every order of its writes that succeeds ends in the same state", async () => {
    const start = await Environment.start(world, { task });
    const endings = [];
    for (const order of permutations(calls.filter((call) => start.mutates(call)))) {
      const environment = start.fork();
      const results = [];
      for (const call of order) results.push(await environment.call(call));
      if (results.every(({ error }) => !error)) endings.push(HotelDb.parse(environment.state.agent));
    }
    expect(endings.length).toBeGreaterThan(0);
    for (const ending of endings) expect(ending).toEqual(endings[0]);
  });
});

describe("tools", () => {
  type Arguments = Record<string, unknown>;

  function guestNamed(name: string) {
    const guest = Object.values(db.guests).find((candidate) => candidate.name === name);
    if (!guest) throw new Error(`No guest is named ${name}`);
    return guest;
  }

  // A member with 40 dollars on a gift card, and a silver guest with an expired card.
  const ines = guestNamed("Ines Carvalho");
  const priya = guestNamed("Priya Raman");
  // A weeknight at 160 and a weekend night at 190.
  const booking = {
    guest_id: priya.guest_id,
    hotel_id: "DEN",
    room_type: "standard",
    rate_plan: "flexible",
    check_in: "2026-06-04",
    check_out: "2026-06-06",
    party_size: 2,
    extras: [],
    payment_id: "card_2784",
  };
  const onGiftCard = Object.values(db.reservations).find((stay) => stay.payment_id === "gift_2209")?.reservation_id;
  const finished = Object.values(db.reservations).find((stay) => stay.status === "checked_out")?.reservation_id;

  async function openDesk() {
    const environment = await Environment.start(world);
    const send = (name: string, args: Arguments) =>
      environment.call({ id: "call", requestor: "assistant", name, arguments: JSON.stringify(args) });
    async function call(name: string, args: Arguments) {
      const result = await send(name, args);
      expect(result).toMatchObject({ error: false });
      return JSON.parse(result.content);
    }
    async function book(change: Arguments = {}) {
      const { reservation } = await call("book_room", { ...booking, ...change });
      return { reservation_id: String(reservation.reservation_id) };
    }
    return { send, call, book, state: () => HotelDb.parse(environment.state.agent) };
  }

  test("find_guest ignores case, and lists a companion's stays", async () => {
    const { call } = await openDesk();
    const guest = await call("find_guest", { email: " Noor.Siddiqui@example.com" });
    expect(guest.reservations).toContainEqual(expect.objectContaining({ hotel_id: "PWM", check_in: "2026-05-22" }));
  });

  test("search_rooms prices each rate, and names the nights that are not free", async () => {
    const { call } = await openDesk();
    const [standard] = await call("search_rooms", { hotel_id: "PWM", check_in: "2026-07-16", check_out: "2026-07-19" });
    expect(standard).toEqual({
      room_type: "standard",
      sleeps: 2,
      available: false,
      unavailable_nights: ["2026-07-18"],
      room_charge_for_stay: { flexible: 640, saver: 576, prepaid: 512 },
    });
  });

  test("extras are priced by person, night or stay, and breakfast is free for gold", async () => {
    const { call } = await openDesk();
    const extras = ["pet", "breakfast", "parking", "pet"];
    const { reservation } = await call("book_room", { ...booking, extras });
    expect(reservation).toMatchObject({ extras: ["breakfast", "parking", "pet"], extras_charge: 72 + 64 + 60 });
    const { guest_id, payment_methods } = guestNamed("Hugo Brandt");
    const [payment_id] = Object.keys(payment_methods);
    expect((await call("book_room", { ...booking, extras, guest_id, payment_id })).charged).toBe(350 + 64 + 60);
  });

  test("two bookings end in the same state in either order, and a repeat gets its own id", async () => {
    const [first, second] = [await openDesk(), await openDesk()];
    const denver = await first.book();
    await first.book({ hotel_id: "SAF" });
    await second.book({ hotel_id: "SAF" });
    await second.book();
    expect(second.state()).toEqual(first.state());
    expect(await first.book()).not.toEqual(denver);
  });

  test("the last room is held by its stay, through changes, until that is cancelled", async () => {
    const { send, call, book } = await openDesk();
    const suite = { hotel_id: "SAF", room_type: "suite" };
    const stay = await book(suite);
    expect((await send("book_room", { ...booking, ...suite })).content).toContain("No suite room is free");
    await call("change_dates", { ...stay, check_in: "2026-06-04", check_out: "2026-06-07" });
    await call("cancel_reservation", { ...stay, fee: "none" });
    await book(suite);
  });

  test("a stay keeps its nights when the hotel sells out", async () => {
    const { book, state } = await openDesk();
    const { reservation_id } = await book();
    const full = state();
    full.hotels.DEN?.rooms.standard.sold_out_nights.push("2026-06-05", "2026-06-06");
    const longer = { ...getReservation(full, reservation_id), check_out: "2026-06-07" };
    expect(unavailableNights(full, longer)).toEqual(["2026-06-06"]);
  });

  test.each([
    ["change_dates", { check_in: "2026-06-04", check_out: "2026-06-05" }, { charged: 0, refunded: 190 + 36 }],
    ["change_room", { room_type: "deluxe" }, { charged: 110, refunded: 0 }],
    ["change_party_size", { party_size: 1 }, { charged: 0, refunded: 36 }],
    ["add_extra", { extra: "parking" }, { charged: 64, refunded: 0 }],
    ["remove_extra", { extra: "breakfast" }, { charged: 0, refunded: 72 }],
    ["redeem_points", { points: 5000 }, { refunded: 50, points_balance: priya.points - 5000 }],
    ["cancel_reservation", { fee: "none" }, { refunded: 422 }],
    ["cancel_reservation", { fee: "first_night" }, { refunded: 422 - 160 }],
    ["cancel_reservation", { fee: "room_charge" }, { refunded: 72 }],
  ])("%s %j settles the difference", async (name, args, receipt) => {
    const { call, book } = await openDesk();
    const stay = await book({ extras: ["breakfast"] });
    expect(await call(name, { ...stay, ...args })).toMatchObject(receipt);
  });

  test("cancelling returns redeemed points", async () => {
    const { call, book, state } = await openDesk();
    const stay = await book();
    await call("redeem_points", { ...stay, points: 5000 });
    expect((await call("cancel_reservation", { ...stay, fee: "none" })).refunded).toBe(300);
    expect(getGuest(state(), priya.guest_id)).toEqual(priya);
  });

  test("changing the payment method refunds a gift card in full, and changing back charges it", async () => {
    const { call, state } = await openDesk();
    await call("change_payment_method", { reservation_id: onGiftCard, payment_id: "card_8126" });
    expect(getGuest(state(), ines.guest_id).payment_methods.gift_2209).toMatchObject({ balance: 40 + 180 + 230 });
    await call("change_payment_method", { reservation_id: onGiftCard, payment_id: "gift_2209" });
    expect(state()).toEqual(db);
  });

  test("the policy's limits are left to the agent", async () => {
    const { call, book, state } = await openDesk();
    const stay = await book({ rate_plan: "prepaid" });
    await call("change_dates", { ...stay, check_in: "2026-07-01", check_out: "2026-07-02" });
    await call("set_checkout_time", { ...stay, time: "15:00" });
    await call("grant_goodwill", { ...stay, points: 20000 });
    expect(getReservation(state(), stay.reservation_id)).toMatchObject({
      check_in: "2026-07-01",
      checkout_time: "15:00",
      goodwill_points: 20000,
    });
    expect(getGuest(state(), priya.guest_id)).toMatchObject({
      points: priya.points + 20000,
      goodwill_points_this_year: 20000,
    });
  });

  test("points cannot be worth more than the stay", async () => {
    const { send, call, book } = await openDesk();
    const stay = await book();
    await call("grant_goodwill", { ...stay, points: 40000 });
    expect((await send("redeem_points", { ...stay, points: 40000 })).content).toContain("worth more than the stay");
  });

  const upcoming = { reservation_id: onGiftCard };
  const past = { reservation_id: finished };

  test.each<[string, string, Arguments]>([
    ["find_guest", "No guest has the email address", { email: "nobody@example.com" }],
    ["get_reservation", "No reservation has the id", { reservation_id: "constructor" }],
    ["search_rooms", "No hotel has the id", { hotel_id: "Denver", check_in: TODAY, check_out: "2026-05-13" }],
    ["book_room", "No guest has the id", { ...booking, guest_id: "G0000" }],
    ["book_room", "check_in", { ...booking, check_in: "2026-06-31" }],
    ["book_room", "before today", { ...booking, check_in: "2026-05-11" }],
    ["book_room", "must be after check-in", { ...booking, check_out: booking.check_in }],
    ["book_room", "at most 30 nights", { ...booking, check_out: "2026-07-05" }],
    ["book_room", "on sale only until", { ...booking, check_in: "2026-12-31", check_out: "2027-01-01" }],
    ["book_room", "sleeps at most 2", { ...booking, party_size: 3 }],
    ["book_room", "is free on 2026-06-08", { ...booking, hotel_id: "SAV", check_out: "2026-06-09" }],
    ["book_room", "does not offer the pet extra", { ...booking, hotel_id: "SAV", extras: ["pet"] }],
    ["book_room", "expired on 2026-03-31", { ...booking, payment_id: "card_6120" }],
    ["book_room", "has no payment method", { ...booking, payment_id: "card_8126" }],
    ["book_room", "holds 40 dollars", { ...booking, guest_id: ines.guest_id, payment_id: "gift_2209" }],
    ["change_dates", "is free on 2026-07-18", { ...upcoming, check_in: "2026-07-18", check_out: "2026-07-19" }],
    ["change_room", "holds 40 dollars", { ...upcoming, room_type: "suite" }],
    ["change_room", "is checked_out", { ...past, room_type: "suite" }],
    ["change_party_size", "sleeps at most 2", { ...upcoming, party_size: 3 }],
    ["add_extra", "holds 40 dollars", { ...upcoming, extra: "pet" }],
    ["remove_extra", "has no pet extra", { ...upcoming, extra: "pet" }],
    ["change_payment_method", "already uses", { ...upcoming, payment_id: "gift_2209" }],
    ["change_payment_method", "has no payment method", { ...upcoming, payment_id: "card_2784" }],
    ["cancel_reservation", "is checked_out", { ...past, fee: "none" }],
    ["set_checkout_time", "is checked_out", { ...past, time: "13:00" }],
    ["redeem_points", "blocks of 5000", { ...upcoming, points: 100 }],
    ["redeem_points", "has only", { ...upcoming, points: 10000 }],
    ["grant_goodwill", "points", { ...past, points: -5000 }],
  ])("%s refuses with '%s' and changes nothing", async (name, cause, args) => {
    const { send, state } = await openDesk();
    expect(await send(name, args)).toMatchObject({ error: true, content: expect.stringContaining(cause) });
    expect(state()).toEqual(db);
  });

  test("an extra cannot be added twice", async () => {
    const { send, book } = await openDesk();
    const stay = await book({ extras: ["pet"] });
    expect((await send("add_extra", { ...stay, extra: "pet" })).content).toContain("already has the pet extra");
  });
});

describe("what each tool changes", () => {
  // Two nights at 180 and 230, paid with a gift card that still holds 40 dollars.
  const stay = { reservation_id: "PWM-59077" };
  const [STAY, GUEST] = ["reservations/PWM-59077", "guests/G1471"];
  const GIFT = `${GUEST}/payment_methods/gift_2209`;
  const BY_CARD = "change_payment_method";
  const nights = { hotel_id: "DEN", check_in: "2026-06-04", check_out: "2026-06-06" };
  const paid = (extra: number) => ({ extras_charge: extra, amount_paid: 410 + extra });

  testEveryTool(async () => ({ environment: await Environment.start(world) }), {
    find_guest: [{ email: "ines.carvalho@example.com" }, ["shows their stays", {}, /G1471.*PWM-59077/s]],
    get_reservation: [stay, ["names the booker, and prices each night", {}, /Ines Carvalho.*180.*230/s]],
    list_hotels: [{}, ["lists all four, without their rooms", {}, /^(?!.*"rooms").*DEN.*PWM.*SAF.*SAV/s]],
    search_rooms: [nights, ["prices the stay", {}, /"flexible": ?350/]],
    book_room: [
      {
        ...nights,
        guest_id: "G1471",
        room_type: "standard",
        rate_plan: "flexible",
        party_size: 1,
        extras: [],
        payment_id: "card_8126",
      },
      ["adds a paid stay", {}, { "reservations/DEN-G1471-0604": { status: "confirmed", amount_paid: 350 } }],
    ],
    cancel_reservation: [
      { ...stay, fee: "first_night" },
      ["refunds the rest", {}, { [STAY]: { status: "cancelled", amount_paid: 180 }, [GIFT]: { balance: 270 } }],
    ],
    change_dates: [
      { ...stay, check_in: "2026-05-14", check_out: "2026-05-15" },
      [
        "refunds a night",
        {},
        { [STAY]: { check_out: "2026-05-15", room_charge: 180, amount_paid: 180 }, [GIFT]: { balance: 270 } },
      ],
    ],
    change_room: [
      { ...stay, room_type: "deluxe" },
      ["prices the stay again", {}, { [STAY]: { room_type: "deluxe", room_charge: 530, amount_paid: 530 } }, BY_CARD],
    ],
    change_party_size: [
      { ...stay, party_size: 1 },
      ["costs nothing without breakfast", {}, { [STAY]: { party_size: 1 } }],
    ],
    add_extra: [
      { ...stay, extra: "pet" },
      ["charges for it", {}, { [STAY]: paid(75), [`${STAY}/extras`]: { 0: "pet" } }, BY_CARD],
    ],
    remove_extra: [
      { ...stay, extra: "pet" },
      ["refunds it", {}, { [STAY]: paid(0), [`${STAY}/extras`]: { 0: "(removed)" } }, BY_CARD, "add_extra"],
    ],
    [BY_CARD]: [
      { ...stay, payment_id: "card_8126" },
      ["refunds the gift card", {}, { [STAY]: { payment_id: "card_8126" }, [GIFT]: { balance: 450 } }],
    ],
    set_checkout_time: [{ ...stay, time: "13:00" }, ["stores it", {}, { [STAY]: { checkout_time: "13:00" } }]],
    grant_goodwill: [
      { ...stay, points: 5000 },
      [
        "counts towards the year",
        {},
        { [STAY]: { goodwill_points: 5000 }, [GUEST]: { points: 6800, goodwill_points_this_year: 5000 } },
      ],
    ],
    redeem_points: [
      { ...stay, points: 5000 },
      [
        "refunds a cent a point",
        {},
        { [STAY]: { points_redeemed: 5000, amount_paid: 360 }, [GUEST]: { points: 1800 }, [GIFT]: { balance: 90 } },
        "grant_goodwill",
      ],
    ],
    transfer_to_human_agents: [{ summary: "Wants a person" }, ["only answers", {}, "A colleague has taken the call"]],
  });
});
