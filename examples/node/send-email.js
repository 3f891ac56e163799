// Send a mail and wait for its result: RABBITMQ_URL=amqp://... node send-email.js
import amqp from "amqplib";

if (!process.env.RABBITMQ_URL) throw new Error("Set RABBITMQ_URL.");

const QUEUE = "notification.send-email";
// Your outbox row's id. The same id again gives the same result, and no second mail.
const messageId = "node-example-1";

const connection = await amqp.connect(process.env.RABBITMQ_URL);
try {
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue(QUEUE, { durable: true });
  // This queue ends with the connection. An outbox would name a durable one, and read results as they come.
  const { queue: replies } = await channel.assertQueue("", { exclusive: true });

  const request = {
    CorrelationContext: { CorrelationId: "order-1042", ReplyTo: replies },
    ServiceName: "TestService",
    TemplateKey: "TestEmail",
    LanguageCode: "en",
    RecipientEmail: "grace@example.com",
    RecipientName: "Grace",
    Variables: { Message: "Hello from Node" },
  };
  channel.sendToQueue(QUEUE, Buffer.from(JSON.stringify(request)), {
    type: "Notification.SendEmail.v1",
    messageId,
    // In seconds. With it, time in the queue counts toward a template's max_age.
    timestamp: Math.floor(Date.now() / 1000),
    contentType: "application/json",
    persistent: true,
  });
  await channel.waitForConfirms();

  const reply = await new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("No result within a minute. The mail may still go.")), 60_000).unref();
    channel.consume(replies, resolve, { noAck: true }).catch(reject);
  });
  const result = JSON.parse(reply.content);
  console.log(result.Status);
  if (!result.Success) throw new Error(result.ErrorMessage ?? result.Status);
} finally {
  await connection.close();
}
