"""Carry out a plan's steps on a Scene, with no gate and no journal. `simulation` runs whole operations."""

import base64

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from plugins.module_utils._host.protocol import MakeKey, RestartService, SealKey, Sign
from plugins.plugin_utils._core.formats.x509.pem import read_chain
from plugins.plugin_utils._core.inventory.options import Options
from plugins.plugin_utils._core.plan.certificates.signing import StepOutputs, resolve
from plugins.plugin_utils._core.plan.planner import make_plan
from plugins.plugin_utils._core.plan.requests.repair import requests_for_repair
from tests.unit import pki


def certificates_in(scene, host, path):
    return read_chain(scene[host].read(path)).certificates


class Paper:
    def __init__(self, scene, *authorities):
        self.scene = scene
        self.step_outputs = StepOutputs()
        self.instructions = []
        keys = [each["key"] for node in scene.nodes for each in node.issued.values()]
        known = [scene.ca, *authorities, *(pki.Identity(None, key) for key in keys)]
        self._keys = {each.public_key_pem: each for each in known}
        self._staged = {}

    def certificates(self, host, path):
        return certificates_in(self.scene, host, path)

    def repair(self, **options):
        diagnosis = self.scene.diagnose(**options)
        plan = make_plan(diagnosis.model, requests_for_repair(diagnosis, Options(**options)), Options(**options))
        self.carry_out(plan.steps, options.get("ca_key"))
        return plan

    def carry_out(self, steps, ca_key=None):
        self.step_outputs = StepOutputs()
        for step in steps:
            for instruction in resolve(step.instructions, self.step_outputs, ca_key):
                self.instructions.append(f"{type(instruction).__name__} {step.host}")
                output = self._do(self.scene[step.host], instruction)
                self.step_outputs.outputs[getattr(instruction, "output", None)] = output

    def _do(self, node, instruction):
        match instruction:
            case MakeKey(name):
                key = self._staged[node, name] = pki.Identity(None, pki.new_key())
                self._keys[key.public_key_pem] = key
                return key.public_key_pem
            case Sign(key=key, message=(message, _digest)):
                signature = self._key(node, key).key.sign(base64.b64decode(message), ec.ECDSA(hashes.SHA256()))
                return base64.b64encode(signature).decode()
            case SealKey(key=key):
                return self._key(node, key).public_key_pem
        for change in getattr(instruction, "changes", ()):
            self._change(node, change)
        if isinstance(instruction, RestartService):
            node.start(instruction.target.program)
            node.clock_offset += 0.01
        return None

    def _key(self, node, key):
        if "staged" in key:
            return self._staged[node, key["staged"]]
        return self._keys[key["sealed"] if "sealed" in key else node.files[key["path"]]["public_key"]]

    def _change(self, node, change):
        path = change.path
        if change.is_copy and path not in node.files:
            return
        inode = node.files.get(path, {"inode": path})["inode"]
        for name in [name for name, file in node.files.items() if file["inode"] == inode] or [path]:
            if change.remove:
                node.remove(name)
            elif change.key:
                key = self._key(node, change.key)
                node.write(name, key.key_pem, public_key=key.public_key_pem, inode=inode)
            else:
                node.write(name, change.text, inode=inode)
