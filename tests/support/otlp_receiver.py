"""A collector on loopback that decodes OTLP's protobuf, under the path that Seq uses."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

# For the exporting process, so that no test waits for the usual pause between two exports.
PROMPTLY = {"OTEL_BSP_SCHEDULE_DELAY": "20", "OTEL_BLRP_SCHEDULE_DELAY": "20"}


def attributes(item):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in item.attributes}


class OtlpReceiver(ThreadingHTTPServer):
    """One that `hangs` reads each request, and gives no answer until `answering` is set."""

    def __init__(self, *, hangs=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/ingest/otlp"
        self.answering = threading.Event()
        if not hangs:
            self.answering.set()
        self.bodies, self.headers, self.resources, self.spans, self.logs = [], [], [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_error):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        receiver.bodies.append(body)
        receiver.headers.append(self.headers)
        receiver.answering.wait()
        if self.path == "/ingest/otlp/v1/traces":
            for group in ExportTraceServiceRequest.FromString(body).resource_spans:
                receiver.resources.append(attributes(group.resource))
                receiver.spans.extend([span for scope in group.scope_spans for span in scope.spans])
        elif self.path == "/ingest/otlp/v1/logs":
            for group in ExportLogsServiceRequest.FromString(body).resource_logs:
                receiver.logs.extend([record for scope in group.scope_logs for record in scope.log_records])
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_arguments):
        pass
