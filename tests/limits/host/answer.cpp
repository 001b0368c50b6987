// Answers the lines on standard input. An ACK's press holds what the SET was taken to mean.
#include "protocol.cpp"

int main() {
  LineReader reader;
  for (int byte; (byte = getchar()) != EOF;) {
    const char *text = reader.take(byte);
    uint16_t sequence;
    Lamps lamps;
    if (text && isHello(text)) sendReady();
    if (text && parseSet(text, sequence, lamps)) {
      sendAck(sequence, 8 * int(lamps.anomaly) + 4 * lamps.buzzer + 2 * lamps.fault + lamps.test);
    }
  }
}
