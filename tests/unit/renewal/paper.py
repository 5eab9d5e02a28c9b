"""Carry out a plan's steps on a Scene, as its hosts would."""

import base64

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from plugins.plugin_utils._core.formats.x509.pem import read_chain
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.certificates.signing import StepOutputs, resolve
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit import pki


class Paper:
    def __init__(self, scene, *authorities):
        self.scene = scene
        self.step_outputs = StepOutputs()
        self.operations = []
        keys = [each["key"] for node in scene.nodes for each in node.issued.values()]
        known = [scene.ca, *authorities, *(pki.Identity(None, key) for key in keys)]
        self._keys = {each.public_key_pem: each for each in known}
        self._staged = {}

    def certificates(self, host, path):
        return read_chain(self.scene[host].read(path)).certificates

    def repair(self, **options):
        diagnosis = self.scene.diagnose(**options)
        plan = make_plan(diagnosis.model, requests_for_repair(diagnosis, Options(**options)), Options(**options))
        self.carry_out(plan.steps, options.get("ca_key"))
        return plan

    def carry_out(self, steps, ca_key=None):
        self.step_outputs = StepOutputs()
        for step in steps:
            for operation in resolve(step.operations, self.step_outputs, ca_key):
                self.operations.append(f"{operation['do']} {step.host}")
                self.step_outputs.outputs[operation.get("output")] = self._do(self.scene[step.host], operation)

    def _do(self, node, operation):
        match operation["do"]:
            case "make_key":
                key = self._staged[node, operation["name"]] = pki.Identity(None, pki.new_key())
                self._keys[key.public_key_pem] = key
                return key.public_key_pem
            case "sign":
                message = base64.b64decode(operation["message"][0])
                signature = self._key(node, operation["key"]).key.sign(message, ec.ECDSA(hashes.SHA256()))
                return base64.b64encode(signature).decode()
            case "seal":
                return self._key(node, operation["key"]).public_key_pem
        for change in operation.get("changes", ()):
            self._change(node, change)
        if operation["do"] == "restart":
            node.start(operation["service"]["program"])
            node.clock_offset += 0.01
        return None

    def _key(self, node, key):
        if "staged" in key:
            return self._staged[node, key["staged"]]
        return self._keys[key["sealed"] if "sealed" in key else node.files[key["path"]]["public_key"]]

    def _change(self, node, change):
        path = change["path"]
        if change.get("is_copy") and path not in node.files:
            return
        inode = node.files.get(path, {"inode": path})["inode"]
        for name in [name for name, file in node.files.items() if file["inode"] == inode] or [path]:
            if change.get("remove"):
                node.remove(name)
            elif "key" in change:
                key = self._key(node, change["key"])
                node.write(name, key.key_pem, public_key=key.public_key_pem, inode=inode)
            else:
                node.write(name, change["text"], inode=inode)
