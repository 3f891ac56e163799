// Tell a job's owner that it has expired: REDIS_URL=redis://... node publish-event.js
import { randomUUID } from "node:crypto";
import Redis from "ioredis";

if (!process.env.REDIS_URL) throw new Error("Set REDIS_URL.");

const type = "job.expired";
const [jobId, postingId, ownerId] = ["jobs/7:é", 1, "u-42"];

const event = {
  type,
  id: randomUUID(),
  occurredAt: new Date().toISOString(),
  recipientUserId: ownerId,
  // From the fact alone, never the clock. These are the same bytes as the Python client's key.
  idempotencyKey: [type, jobId, postingId, ownerId].map(encodeURIComponent).join(":"),
  data: { jobTitle: "Night-shift welder", jobUrl: "https://jobs.example.com/jobs/7" },
};

const redis = new Redis(process.env.REDIS_URL);
try {
  console.log(await redis.xadd("thejob:notify.events", "MAXLEN", "~", 10000, "*", "event", JSON.stringify(event)));
} finally {
  redis.disconnect();
}
