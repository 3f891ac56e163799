// A RabbitMQ worker on amqplib.

import amqp from "amqplib";

import { IN_FLIGHT, sendOnce, settings } from "./mailer.js";

const connection = await amqp.connect(settings.brokerUrl, { noDelay: true });
const channel = await connection.createChannel();

function publishResult(request, messageId) {
  const { CorrelationContext, ServiceName, TemplateKey } = request;
  const result = {
    CorrelationContext,
    MessageId: messageId,
    ServiceName,
    TemplateKey,
    Success: true,
    Status: "sent",
    ErrorMessage: null,
    Timestamp: new Date(),
  };
  channel.sendToQueue(CorrelationContext.ReplyTo, Buffer.from(JSON.stringify(result)), {
    persistent: true,
    type: "Notification.SendEmailResult.v1",
    correlationId: CorrelationContext.CorrelationId,
  });
}

await channel.prefetch(IN_FLIGHT);
await channel.consume("notification.send-email", async (message) => {
  const request = JSON.parse(message.content);
  const { messageId } = message.properties;
  const to = { name: request.RecipientName, address: request.RecipientEmail };
  const attachments = request.Attachments?.map(({ FileName, ContentType, Content }) => ({
    filename: FileName,
    contentType: ContentType,
    content: Buffer.from(Content, "base64"),
  }));
  await sendOnce(`${request.ServiceName}:${messageId}`, to, request.Variables, attachments);
  if (request.CorrelationContext.ReplyTo) publishResult(request, messageId);
  channel.ack(message);
});
