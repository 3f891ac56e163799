// What both workers share: a duplicate check, Handlebars, and a Nodemailer pool at its fastest.
// A fault ends the process, and with it the lap.

import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { connect } from "node:net";

import Handlebars from "handlebars";
import nodemailer from "nodemailer";
import pg from "pg";

export const IN_FLIGHT = 100;
export const settings = JSON.parse(readFileSync(process.argv[2], "utf8"));
export const database = new pg.Pool({ connectionString: settings.databaseUrl });

const subject = Handlebars.compile(settings.template.subject, { noEscape: true });
const text = Handlebars.compile(settings.template.text, { noEscape: true });
const html = Handlebars.compile(settings.template.html);

const transport = nodemailer.createTransport({
  ...settings.smtp,
  // Given as text, the key would be parsed again for each mail.
  dkim: settings.dkim && { ...settings.dkim, privateKey: createPrivateKey(settings.dkim.privateKey) },
  pool: true,
  maxConnections: settings.connections,
  maxMessages: Infinity,
  // Without noDelay, Nagle's algorithm holds back the last bytes of each mail.
  getSocket({ host, port }, done) {
    const connection = connect({ host, port, noDelay: true }, () => done(null, { connection }));
  },
});

const CLAIM = {
  name: "claim",
  text: `INSERT INTO deliveries (key) VALUES ($1)
         ON CONFLICT (key) DO UPDATE SET sent_at = NULL WHERE deliveries.sent_at IS NULL`,
};
const MARK_SENT = { name: "mark-sent", text: "UPDATE deliveries SET sent_at = now() WHERE key = $1" };

export async function sendOnce(key, to, variables, attachments) {
  const claimed = await database.query({ ...CLAIM, values: [key] });
  if (claimed.rowCount === 0) return;
  await transport.sendMail({
    from: settings.from,
    to,
    subject: subject(variables),
    text: text(variables),
    html: html(variables),
    attachments,
    textEncoding: "base64", // Cheaper than the quoted-printable that Nodemailer would choose.
  });
  await database.query({ ...MARK_SENT, values: [key] });
}
