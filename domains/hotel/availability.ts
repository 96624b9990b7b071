import { refusal } from "../../src/core/index.ts";
import { checkDates, nightsOf } from "./calendar.ts";
import { getHotel, holdsRoom } from "./records.ts";
import type { HotelDb, Reservation } from "./schema.ts";

type RoomRequest = Pick<Reservation, "hotel_id" | "room_type" | "check_in" | "check_out"> & { reservation_id?: string };

/** Counted from the reservations, so there is no stock figure to keep in step. */
export function unavailableNights(db: HotelDb, request: RoomRequest): string[] {
  const hotel = getHotel(db, request.hotel_id);
  const room = hotel.rooms[request.room_type];
  const closures = hotel.notices.filter((notice) => notice.kind === "closure");
  const stays = Object.values(db.reservations).filter(
    (stay) => stay.hotel_id === request.hotel_id && stay.room_type === request.room_type && holdsRoom(stay),
  );
  return nightsOf(request).filter((night) => {
    if (closures.some((closure) => closure.first_night <= night && night <= closure.last_night)) return true;
    const holders = stays.filter((stay) => stay.check_in <= night && night < stay.check_out);
    // A stay that is being changed keeps the nights that it already holds, however full the hotel is.
    if (holders.some((stay) => stay.reservation_id === request.reservation_id)) return false;
    return room.sold_out_nights.includes(night) || holders.length >= room.count;
  });
}

/** Refuses a stay for which the hotel has no suitable room. */
export function checkRoom(db: HotelDb, stay: RoomRequest & Pick<Reservation, "party_size">): void {
  checkDates(stay);
  const { sleeps } = getHotel(db, stay.hotel_id).rooms[stay.room_type];
  if (stay.party_size > sleeps) throw refusal`A ${stay.room_type} room sleeps at most ${sleeps}`;
  const nights = unavailableNights(db, stay);
  if (nights.length > 0) throw refusal`No ${stay.room_type} room is free on ${nights.join(", ")}`;
}
