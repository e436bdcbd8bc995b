"""Debian's docker-registry behind TLS and a token service, as a company would run it."""

import base64
import json
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from checkout import STACKPROOF, run

LOGIN = "builder:a password"
MATRIX = """version: 1
defaults: {{ arch: [x86_64], backends: [docker] }}
distros:
  company:
    builds:
      ruby: {{ runtime: ruby, image: "{image}", command: ruby3.3 }}
"""


def url_safe(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(port):
    for _ in range(600):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise AssertionError(f"nothing listens on {port}")


class TokenService(BaseHTTPRequestHandler):
    """It grants what is asked for to whoever has the login, and nothing to anybody else."""

    def do_GET(self):
        scopes = parse_qs(urlsplit(self.path).query).get("scope", [])
        has_login = self.headers["Authorization"] == f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
        parts = [scope.split(":") for scope in scopes if has_login]
        access = [{"type": kind, "name": name, "actions": actions.split(",")} for kind, name, actions in parts]
        now = int(time.time())
        claims = {"iss": "tokens", "aud": "registry", "nbf": now - 60, "exp": now + 600, "access": access}
        certificate = ssl.PEM_cert_to_DER_cert((self.server.folder / "cert.pem").read_text())
        header = {"alg": "RS256", "typ": "JWT", "x5c": [base64.b64encode(certificate).decode()]}
        signed = b".".join(url_safe(json.dumps(part).encode()) for part in [header, claims])
        sign = ["openssl", "dgst", "-sha256", "-sign", self.server.folder / "key.pem"]
        token = signed + b"." + url_safe(subprocess.check_output(sign, input=signed))
        body = json.dumps({"token": token.decode()}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class HttpsRegistry(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        new = "openssl req -x509 -newkey rsa:2048 -nodes -days 1"
        run(*f"{new} -subj /CN=authority -keyout ca.key -out ca.pem".split(), cwd=cls.folder)
        names = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        run(*f"{new} -subj /CN=host -CA ca.pem -CAkey ca.key {names} -keyout key.pem -out cert.pem".split(), cwd=cls.folder)
        cls.address = cls.start_registry(cls.start_token_service())
        image = f"{cls.address}/team/ruby:3.3"
        flags = "--variant=extract --mode=chrootless --skip=check/chrootless --include=base-files,dash,ruby3.3"
        run("mmdebstrap", *flags.split(), "trixie", "tree.tar", cwd=cls.folder)
        push = ["--insecure-policy", "copy", "--dest-creds", LOGIN, "tarball:tree.tar", f"docker://{image}"]
        run("skopeo", *push, cwd=cls.folder, env={"SSL_CERT_FILE": "ca.pem"})
        (cls.folder / "matrix.yaml").write_text(MATRIX.format(image=image))

    @classmethod
    def start_token_service(cls):
        server = ThreadingHTTPServer(("127.0.0.1", 0), TokenService)
        server.folder = cls.folder
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cls.folder / "cert.pem", cls.folder / "key.pem")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cls.addClassCleanup(server.server_close)
        cls.addClassCleanup(server.shutdown)
        return f"https://127.0.0.1:{server.server_port}/token"

    @classmethod
    def start_registry(cls, realm):
        port = free_port()
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(cls.folder / "storage")}},
            "http": {"addr": f"127.0.0.1:{port}", "tls": {"certificate": "cert.pem", "key": "key.pem"}},
            "auth": {"token": {"realm": realm, "service": "registry", "issuer": "tokens", "rootcertbundle": "ca.pem"}},
        }
        (cls.folder / "registry.yml").write_text(json.dumps(settings))
        cls.serve(port, "docker-registry", "serve", "registry.yml")
        return f"127.0.0.1:{port}"

    @classmethod
    def serve(cls, port, *words):
        server = subprocess.Popen(words, cwd=cls.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.terminate)
        wait_for(port)

    def setUp(self):
        """Each test has its own cache, and its own settings for Docker."""
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.variables = {"STACKPROOF_CACHE": self.home / "cache", "DOCKER_CONFIG": self.home}

    def stackproof(self, code=0):
        return run(STACKPROOF, "--workload=chain", code=code, cwd=self.folder, env=self.variables)

    def log_in(self):
        auths = {self.address: {"auth": base64.b64encode(LOGIN.encode()).decode()}}
        (self.home / "config.json").write_text(json.dumps({"auths": auths}))

    def test_a_cell_runs_once_the_certificate_is_trusted_and_the_user_has_logged_in(self):
        self.assertIn("SSL_CERT_FILE", self.stackproof(code=4))
        self.variables["SSL_CERT_FILE"] = self.folder / "ca.pem"
        self.assertIn("docker login", self.stackproof(code=4))
        self.log_in()
        self.assertIn("1 new in", self.stackproof())

    def test_an_engine_is_reached_through_a_context_with_certificates(self):
        port = free_port()
        engine = run("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").strip()
        relay = Path(__file__).with_name("tls_relay.py")
        self.serve(port, sys.executable, relay, str(port), engine.removeprefix("unix://"))
        self.log_in()
        self.variables |= {"SSL_CERT_FILE": self.folder / "ca.pem", "DOCKER_HOST": ""}
        endpoint = f"host=tcp://127.0.0.1:{port},ca=ca.pem,cert=cert.pem,key=key.pem"
        run("docker", "context", "create", "remote", "--docker", endpoint, cwd=self.folder, env=self.variables)
        self.variables["DOCKER_CONTEXT"] = "remote"
        self.assertIn("1 new in", self.stackproof())
