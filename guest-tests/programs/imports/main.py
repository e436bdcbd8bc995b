"""Imports much of the standard library. A module's code runs once, and is freed at once."""

import importlib

MODULES = """
    argparse asyncio calendar concurrent.futures configparser csv dataclasses decimal difflib doctest
    email.mime.multipart fractions ftplib gettext http.cookiejar http.server ipaddress json
    logging.handlers mailbox multiprocessing.pool pdb pickletools pprint pydoc smtplib statistics
    tarfile tempfile typing unittest.mock urllib.request uuid xml.dom.minidom xml.etree.ElementTree
    xmlrpc.client zipfile
"""

for name in MODULES.split():
    importlib.import_module(name)
