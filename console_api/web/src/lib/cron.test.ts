/** A schedule's time zone, and the figures of the usage pages. */

import { expect, test } from "vitest";
import { joinZone, splitZone, zoneNames } from "./cron";
import { compactCount, count, plural } from "./format";
import { quantity } from "./quantity";

test.each([
  ["0 9 * * *", "0 9 * * *", undefined],
  ["CRON_TZ=Asia/Tokyo 0 9 * * *", "0 9 * * *", "Asia/Tokyo"],
  [" TZ=Europe/Paris  @daily", "@daily", "Europe/Paris"],
  ["TZ=Local @daily", "@daily", "UTC"],
  ["CRON_TZ=Asia/Tok", "CRON_TZ=Asia/Tok", undefined],
])("the zone of %s", (cron, expression, zone) => expect(splitZone(cron)).toEqual({ expression, zone }));

test("every zone survives being joined and split, and only UTC and intervals go without one", () => {
  for (const zone of zoneNames("UTC").slice(1)) {
    expect(splitZone(joinZone({ expression: " 0 9 * * * ", zone }))).toEqual({ expression: "0 9 * * *", zone });
  }
  expect(joinZone({ expression: "@daily", zone: "UTC" })).toBe("@daily");
  expect(joinZone({ expression: "@every 1h", zone: "Asia/Tokyo" })).toBe("@every 1h");
});

test("counts are exact, except on a chart's axis", () => {
  expect([count(10_449), plural(1_234_567, "call"), compactCount(10_449)]).toEqual([
    "10,449",
    "1,234,567 calls",
    "10.4K",
  ]);
});

test("a storage quota may be written in any of Kubernetes' forms", () => {
  expect(["1234", "12Mi", "1Pi", "2P", "1e3", "1E"].map(quantity)).toEqual([
    1234,
    12 * 2 ** 20,
    2 ** 50,
    2e15,
    1e3,
    1e18,
  ]);
});
