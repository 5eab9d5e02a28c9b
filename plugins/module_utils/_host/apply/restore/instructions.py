"""Which function carries out each instruction of a restore."""

from typing import Any, Callable, Dict

from ... import protocol
from ..context import Context
from . import examining, rescue, serving, staging, swapping, transfer

CHANGING: Dict[type, Callable[[Context, Any], None]] = {
    protocol.AdvanceRestore: swapping.advance,
    protocol.DiscardStage: staging.discard,
    protocol.RescueData: rescue.rescue,
    protocol.RestartCaches: serving.restart_caches,
    protocol.SendRestoreTool: staging.send_tool,
    protocol.SendSnapshot: transfer.send,
    protocol.SettleRestored: serving.settle,
    protocol.StageRestore: staging.stage,
    protocol.StartService: serving.start_service,
    protocol.SwapBack: swapping.swap_back,
    protocol.SwapData: swapping.swap,
}
READ_ONLY: Dict[type, Callable[[Context, Any], None]] = {
    protocol.AskApiserver: serving.ask_apiserver,
    protocol.ExamineSnapshot: examining.examine,
    protocol.FindMissing: examining.find_missing,
    protocol.ReadLastEntry: examining.read_last_entry,
    protocol.SurveyMember: examining.survey,
}
