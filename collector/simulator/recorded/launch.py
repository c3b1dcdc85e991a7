"""The launch of a real kernel, timed from its recording."""

from collector.simulator.launch import Circumstances, SimulatedLaunch, Workload
from collector.simulator.recorded.pricing import occupancy_of_recorded, recorded_groups
from collector.simulator.recorded.recording import LaunchTrace


class RecordedLaunch(LaunchTrace, SimulatedLaunch):
    is_compiled = True

    def workload(self, circumstances: Circumstances) -> Workload:
        topology = circumstances.topology
        resident = self.resident_groups(topology, occupancy_of_recorded(self, topology))
        return Workload(recorded_groups(self, resident, circumstances), resident, {*self.buffers})
