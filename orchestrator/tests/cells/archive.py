"""Serves the current folder on loopback. The file `fault` says what goes wrong with one package."""

import http.server
import pathlib
import time


class Handler(http.server.SimpleHTTPRequestHandler):
    def copyfile(self, source, to):
        fault = pathlib.Path("fault").read_text() if "python_" in self.path else ""
        body = source.read()
        to.write({"": body, "swap": body[::-1]}.get(fault, body[:1000]))
        if fault == "stall":
            time.sleep(60)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
