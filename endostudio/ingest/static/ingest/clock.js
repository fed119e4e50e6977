// Seconds as people read them, such as 1:02.50.
export function clock(seconds, places = 2) {
  const rounded = Number(seconds.toFixed(places));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(places).padStart(3 + places, "0")}`;
}
