import { type Float, find, refusal, validated } from "../../src/core/index.ts";
import { userById } from "./records.ts";
import { type AirlineDb, Payment, type PaymentMethod, type Reservation, type User } from "./state.ts";

function methodOf(user: User, id: string): PaymentMethod {
  const method = find(user.payment_methods, id);
  if (!method) throw refusal`The customer has no payment method ${id}`;
  return method;
}

/** Takes a new booking's price from the customer, split as they asked. */
export function payForBooking(user: User, payments: Payment[], price: number | Float): void {
  // As in the reference, each entry is checked alone, so a gift card listed twice can be overdrawn.
  for (const { payment_id, amount } of payments) {
    const method = methodOf(user, payment_id);
    if (method.source !== "credit_card" && method.amount < amount) throw refusal`${payment_id} holds less than that`;
  }
  const offered = payments.reduce((total, payment) => total + payment.amount, 0);
  if (offered !== Number(price)) throw refusal`The booking costs ${price}, and the payments come to ${offered}`;

  for (const { payment_id, amount } of payments) {
    // As in the reference, a certificate listed twice fails here, and what was spent before it stays spent.
    const method = methodOf(user, payment_id);
    if (method.source === "gift_card") method.amount -= amount;
    // As in the reference, whatever a certificate had left is lost.
    if (method.source === "certificate") delete user.payment_methods[payment_id];
  }
}

/** Charges what a change to a reservation costs. A negative cost is a refund. */
export function payForChange(db: AirlineDb, reservation: Reservation, payment_id: string, cost: number): void {
  const method = find(userById(db, reservation.user_id).payment_methods, payment_id);
  if (!method) throw refusal`The customer has no such payment method`;
  if (method.source === "certificate") throw refusal`A certificate pays only for a new booking`;
  if (method.source === "gift_card") {
    if (method.amount < cost) throw refusal`The gift card holds less than the change costs`;
    method.amount -= cost;
  }
  // As in the reference, a cost that is not whole dollars fails here, after the gift card has paid it.
  if (cost !== 0) reservation.payment_history.push(validated(Payment, { payment_id, amount: cost }));
}
