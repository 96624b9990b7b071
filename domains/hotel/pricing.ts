import { refusal } from "../../src/core/index.ts";
import { isWeekend, nightsOf } from "./calendar.ts";
import { getGuest, getHotel } from "./records.ts";
import type { Extra, Hotel, HotelDb, RatePlan, Reservation } from "./schema.ts";

const POINTS_PER_DOLLAR = 100;

const PERCENT_OF_LIST_PRICE: Record<RatePlan, number> = { flexible: 100, saver: 90, prepaid: 80 };

type RoomStay = Pick<Reservation, "room_type" | "rate_plan" | "check_in" | "check_out">;
type Stay = RoomStay & Pick<Reservation, "guest_id" | "hotel_id" | "party_size" | "extras" | "points_redeemed">;
type Bill = Pick<Reservation, "room_charge" | "extras_charge" | "amount_paid">;

const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);

export function nightlyPrices(hotel: Hotel, stay: RoomStay): number[] {
  const room = hotel.rooms[stay.room_type];
  return nightsOf(stay).map((night) => {
    const listPrice = isWeekend(night) ? room.weekend_price : room.weeknight_price;
    return Math.round((listPrice * PERCENT_OF_LIST_PRICE[stay.rate_plan]) / 100);
  });
}

export function roomCharge(hotel: Hotel, stay: RoomStay): number {
  return sum(nightlyPrices(hotel, stay));
}

function extraCharge(db: HotelDb, stay: Stay, extra: Extra): number {
  const hotel = getHotel(db, stay.hotel_id);
  const price = hotel.extra_prices[extra];
  if (price === null) throw refusal`${hotel.name} does not offer the ${extra} extra`;
  const nights = nightsOf(stay).length;
  switch (extra) {
    case "breakfast":
      return getGuest(db, stay.guest_id).tier === "gold" ? 0 : price * stay.party_size * nights;
    case "parking":
      return price * nights;
    case "pet":
      return price;
  }
}

/** Prices the whole stay from scratch, so that the bill depends on what is booked and not on how it came to be. */
export function billFor(db: HotelDb, stay: Stay): Bill {
  const room_charge = roomCharge(getHotel(db, stay.hotel_id), stay);
  const extras_charge = sum(stay.extras.map((extra) => extraCharge(db, stay, extra)));
  const amount_paid = room_charge + extras_charge - stay.points_redeemed / POINTS_PER_DOLLAR;
  if (amount_paid < 0) throw refusal`The points redeemed would be worth more than the stay`;
  return { room_charge, extras_charge, amount_paid };
}
