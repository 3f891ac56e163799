// A Redis Streams worker on ioredis, which looks up each recipient and their consent.

import Redis from "ioredis";

import { IN_FLIGHT, database, sendOnce, settings } from "./mailer.js";

const STREAM = "thejob:notify.events";
const GROUP = "mailer";
const BATCH = IN_FLIGHT / 4;
const FIND = { name: "find", text: "SELECT email, name, opted_out FROM recipients WHERE user_id = $1" };

const redis = new Redis(settings.brokerUrl, { enableAutoPipelining: true });

async function handle([id, [, json]]) {
  const event = JSON.parse(json);
  const { rows: [person] } = await database.query({ ...FIND, values: [event.recipientUserId] });
  if (!person.opted_out.split(" ").includes(settings.topics[event.type])) {
    await sendOnce(event.idempotencyKey, { name: person.name, address: person.email }, event.data);
  }
  await redis.xack(STREAM, GROUP, id);
}

// Several readers, each on a connection that it may block, keep the SMTP pool busy between batches.
async function read(consumer) {
  const reader = new Redis(settings.brokerUrl);
  for (;;) {
    const [[, entries]] = await reader.xreadgroup(
      "GROUP", GROUP, consumer, "COUNT", BATCH, "BLOCK", 0, "STREAMS", STREAM, ">",
    );
    await Promise.all(entries.map(handle));
  }
}

await redis.xgroup("CREATE", STREAM, GROUP, "0");
await Promise.all(Array.from({ length: IN_FLIGHT / BATCH }, (_, number) => read(`reader-${number}`)));
