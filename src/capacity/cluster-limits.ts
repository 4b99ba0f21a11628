/** How many objects of each kind one cluster should hold at most. */
export const MOST_OBJECTS = {
  Node: 2000,
  Pod: 150_000,
  Namespace: 10_000,
  Service: 10_000,
  Secret: 80_000,
  ConfigMap: 90_000,
}
