"""MAVLink between the radio and a firmware's serial port, a whole message at a time."""

from collections.abc import Callable

from coverdrone.vehicles.mavlink.codec import Codec, Message, mavlink
from coverdrone.vehicles.simulated.radio import Radio
from coverdrone.vehicles.wire import Wire


class Relay:
    def __init__(self, radio: Radio, port: Wire, system: int) -> None:
        self._radio = radio
        self._flight = Codec(radio, system, mavlink.MAV_COMP_ID_UART_BRIDGE)
        self._flight.peers = []
        self.autopilot = Codec(port, system, mavlink.MAV_COMP_ID_UART_BRIDGE)

    def from_flight(self, now_s: float) -> list[Message]:
        """What the radio has brought by then."""
        self._radio.now_s = now_s
        received = self._flight.receive()
        for _, peer in received:
            self._flight.add_peer(peer)
        return [message for message, _ in received]

    def pass_up(self, message: Message) -> None:
        self.autopilot.write(bytes(message.get_msgbuf()))

    def pass_down(self, is_private: Callable[[Message], bool] = lambda message: False) -> list[Message]:
        """Returns all that the autopilot has said. What is private does not go on to the flight."""
        messages = [message for message, _ in self.autopilot.receive()]
        for message in messages:
            if not is_private(message):
                self._flight.write(bytes(message.get_msgbuf()))
        self._radio.flush()
        return messages
