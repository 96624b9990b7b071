import { expect, test } from "vitest";
import { airline } from "../../domains/airline/index.ts";
import { startSmall } from "../support/small-world.ts";
import { testEveryTool } from "../support/tool-table.ts";

const prices = { basic_economy: 50, economy: 100, business: 300 };
const onSale = { status: "available", available_seats: { basic_economy: 0, economy: 4, business: 1 }, prices };

function flight(flight_number: string, [origin, destination]: string[], [leaves, lands]: string[]) {
  const dates = { "2024-05-20": onSale, "2024-05-21": onSale };
  const times = { scheduled_departure_time_est: leaves, scheduled_arrival_time_est: lands };
  return { flight_number, origin, destination, ...times, dates };
}

const start = () =>
  startSmall(airline, {
    flights: {
      F1: flight("F1", ["AAA", "BBB"], ["22:00:00", "01:00:00+1"]),
      F2: flight("F2", ["BBB", "CCC"], ["09:00:00", "11:00:00"]),
    },
    users: {
      ada: {
        user_id: "ada",
        name: { first_name: "Ada", last_name: "Lee" },
        address: { address1: "1 Elm St", city: "Reno", country: "USA", state: "NV", zip: "89501" },
        email: "ada@example.com",
        dob: "1990-04-05",
        payment_methods: {
          gift: { source: "gift_card", id: "gift", amount: 500 },
          voucher: { source: "certificate", id: "voucher", amount: 250 },
        },
        saved_passengers: [],
        membership: "regular",
        reservations: [],
      },
    },
    reservations: {},
  });

const booking = (...payments: [string, number][]) => ({
  user_id: "ada",
  origin: "AAA",
  destination: "BBB",
  flight_type: "one_way",
  cabin: "economy",
  flights: [{ flight_number: "F1", date: "2024-05-20" }],
  passengers: [{ first_name: "Ada", last_name: "Lee", dob: "1990-04-05" }],
  payment_methods: payments.map(([payment_id, amount]) => ({ payment_id, amount })),
  total_baggages: 1,
  nonfree_baggages: 1,
  insurance: "yes",
});

test("a booking costs the fare, insurance and bags, takes a seat and uses up a certificate", async () => {
  const { call, changes } = await start();
  expect(await call("book_reservation", booking(["gift", 100]))).toBe(
    "Error: The booking costs 180, and the payments come to 100",
  );
  expect(changes()).toEqual({});
  await call("book_reservation", booking(["gift", 100], ["voucher", 80]));
  expect(changes()).toMatchObject({
    "flights/F1/dates/2024-05-20/available_seats/economy": 3,
    "users/ada/payment_methods/gift/amount": 400,
    "users/ada/payment_methods/voucher": "(removed)",
    "users/ada/reservations": ["HATHAT"],
  });
});

test("a payment that lacks two fields is told of both, and nothing is booked", async () => {
  const { call, changes } = await start();
  const reply = await call("book_reservation", { ...booking(), payment_methods: [{ card: "gift" }] });
  expect(reply).toMatch(/^Error: 2 invalid fields in Payment\npayment_id\n.*\namount\n/);
  expect(changes()).toEqual({});
});

test("a certificate listed twice is lost, and nothing is booked", async () => {
  const { call, changes } = await start();
  expect(await call("book_reservation", booking(["voucher", 90], ["voucher", 90]))).toMatch(/^Error: /);
  expect(changes()).toEqual({ "users/ada/payment_methods/voucher": "(removed)" });
});

test("a change of cabin charges the difference, and cancelling reverses every payment", async () => {
  const { call } = await start();
  const { flights } = booking();
  await call("book_reservation", booking(["gift", 180]));
  await call("update_reservation_flights", {
    reservation_id: "HATHAT",
    cabin: "business",
    flights,
    payment_id: "gift",
  });
  const { payment_history } = JSON.parse(await call("cancel_reservation", { reservation_id: "HATHAT" }));
  expect(payment_history.map(({ amount }: { amount: number }) => amount)).toEqual([180, 200, -180, -200]);
});

test("bag counts are stored as they were sent", async () => {
  const { call } = await start();
  await call("book_reservation", booking(["gift", 180]));
  const sent = '{"reservation_id": "HATHAT", "total_baggages": "3", "nonfree_baggages": 2.0, "payment_id": "gift"}';
  expect(await call("update_reservation_baggages", sent)).toContain('"total_baggages": "3", "nonfree_baggages": 2.0');
});

test("an overnight flight connects on the next day", async () => {
  const { call } = await start();
  const found = await call("search_onestop_flight", { origin: "AAA", destination: "CCC", date: "2024-05-20" });
  expect(JSON.parse(found)).toMatchObject([[{ date: "2024-05-20" }, { date: "2024-05-21" }]]);
});

const BOOK = "book_reservation";
const booked = { reservation_id: "HATHAT" };
const bo = { first_name: "Bo", last_name: "Lee", dob: "1990-04-05" };
const trip = { origin: "AAA", destination: "BBB", date: "2024-05-20" };

testEveryTool(start, {
  [BOOK]: [booking(["gift", 180]), ["refuses a cabin with no seats", { cabin: "basic_economy" }, /^Error: .*seats/]],
  cancel_reservation: [booked, ["refuses an unknown reservation", {}, "Error: No reservation"]],
  get_reservation_details: [
    booked,
    ["shows it", {}, '"cabin": "economy"', BOOK],
    ["refuses an unknown one", {}, "Error: No reservation"],
  ],
  get_user_details: [
    { user_id: "ada" },
    ["shows them", {}, "ada@example.com"],
    ["refuses an unknown id", { user_id: "zed" }, "Error: No customer"],
  ],
  list_all_airports: [{}, ["pairs codes with cities", {}, '{"iata": "DEN", "city": "Denver"}']],
  search_direct_flight: [
    trip,
    ["finds the route", {}, /^(?!.*"F2").*"F1"/],
    ["finds none on another day", { date: "2024-05-22" }, /^\[\]$/],
  ],
  search_onestop_flight: [trip, ["leaves out a direct flight", {}, /^\[\]$/]],
  get_flight_status: [
    { flight_number: "F1", date: "2024-05-20" },
    ["gives it", {}, /^available$/],
    ["refuses another day", { date: "2024-05-22" }, "Error: F1 does not fly"],
  ],
  send_certificate: [
    { user_id: "ada", amount: 75 },
    [
      "adds a way to pay",
      {},
      { "users/ada/payment_methods/certificate_3221322": { source: "certificate", amount: 75 } },
    ],
    ["refuses a fourth", {}, "Error: This customer can be given no more", ...Array(3).fill("send_certificate")],
  ],
  update_reservation_baggages: [
    { ...booked, total_baggages: 2, nonfree_baggages: 2, payment_id: "gift" },
    [
      "charges $50 for one more",
      {},
      {
        "reservations/HATHAT": { total_baggages: 2, nonfree_baggages: 2 },
        "reservations/HATHAT/payment_history/1": { amount: 50 },
        "users/ada/payment_methods/gift": { amount: 270 },
      },
      BOOK,
    ],
    ["refuses a certificate", { payment_id: "voucher" }, "Error: A certificate pays only", BOOK],
  ],
  update_reservation_flights: [
    { ...booked, cabin: "economy", flights: [{ flight_number: "F9", date: "2024-05-20" }], payment_id: "gift" },
    ["refuses an unknown flight", {}, "Error: No flight", BOOK],
  ],
  update_reservation_passengers: [
    { ...booked, passengers: [bo] },
    ["replaces them", {}, { "reservations/HATHAT/passengers/0": { first_name: "Bo" } }, BOOK],
    ["refuses a larger party", { passengers: [bo, bo] }, "Error: The size of the party", BOOK],
  ],
  calculate: [{ expression: "(7 + 2) / 4" }, ["works out a sum", {}, /^2\.25$/]],
  transfer_to_human_agents: [{ summary: "Wants a person" }, ["only answers", {}, "A person will take over"]],
});
