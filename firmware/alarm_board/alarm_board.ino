// Taktsight's alarm board, for an Arduino Uno. docs/board.md has the wiring and the protocol.
//
// Nothing here waits and nothing allocates. Times are compared only as differences, and each
// timer stops once it has run out, so the wrap of millis() after 49 days changes nothing.

#include <avr/sleep.h>
#include <avr/wdt.h>

#include "protocol.h"

const uint8_t ALARM_LED_PINS[] = {2, 3, 4, 5};
const uint8_t BUZZER_PIN = 6;
const uint8_t FAULT_LED_PIN = 7;
const uint8_t BUTTON_PIN = 8;

const uint32_t LED_STEP_MS = 1000;
const uint32_t HOST_SILENT_MS = 3000;
const uint32_t DEBOUNCE_MS = 30;

LineReader reader;
Lamps lamps;
uint16_t sequence = 0;  // Of the last SET; 0 before the first.
uint16_t press = 0;     // The sequence at the last press.

uint32_t heardAtMs = 0;
bool hostSilent = true;  // Until a host has spoken, nothing is being watched.

uint8_t ledsLit = 0;
uint32_t ledLitAtMs = 0;

bool buttonDown = false;
uint32_t buttonAgreedAtMs = 0;

void setup() {
  wdt_enable(WDTO_1S);
  for (uint8_t pin : ALARM_LED_PINS) pinMode(pin, OUTPUT);
  pinMode(BUZZER_PIN, OUTPUT);
  pinMode(FAULT_LED_PIN, OUTPUT);
  pinMode(BUTTON_PIN, INPUT_PULLUP);
  Serial.begin(BAUD_RATE);
  set_sleep_mode(SLEEP_MODE_IDLE);
}

void loop() {
  wdt_reset();
  const uint32_t nowMs = millis();
  listen(nowMs);
  watchButton(nowMs);
  paceLeds(nowMs);
  if (nowMs - heardAtMs >= HOST_SILENT_MS) hostSilent = true;
  show(nowMs);
  sleep_mode();  // Until the next byte, or the timer's next millisecond.
}

// Takes only what has already come, so that a flood of noise cannot hold up the rest.
void listen(uint32_t nowMs) {
  for (int waiting = Serial.available(); waiting > 0; --waiting) {
    const char *text = reader.take(Serial.read());
    if (!text) continue;
    if (isHello(text)) {
      sequence = press = 0;
      sendReady();
    } else if (parseSet(text, sequence, lamps)) {
      heardAtMs = nowMs;
      hostSilent = false;
      paceLeds(nowMs);
      sendAck(sequence, press);
    }
  }
}

// A press counts when the contact has held for a while, and once however long it is held.
void watchButton(uint32_t nowMs) {
  if ((digitalRead(BUTTON_PIN) == LOW) == buttonDown) {
    buttonAgreedAtMs = nowMs;
  } else if (nowMs - buttonAgreedAtMs >= DEBOUNCE_MS) {
    buttonDown = !buttonDown;
    buttonAgreedAtMs = nowMs;
    if (buttonDown && sequence) sendAck(sequence, press = sequence);
  }
}

// The first three LEDs light a second apart while the anomaly lasts. The fourth is the host's.
void paceLeds(uint32_t nowMs) {
  if (lamps.anomaly == Anomaly::NONE) {
    ledsLit = 0;
  } else if (ledsLit == 0 || (ledsLit < 3 && nowMs - ledLitAtMs >= LED_STEP_MS)) {
    ++ledsLit;
    ledLitAtMs = nowMs;
  }
}

void show(uint32_t nowMs) {
  const bool test = lamps.test && !hostSilent;
  const uint8_t lit = test || lamps.anomaly == Anomaly::CONFIRMED ? 4 : ledsLit;
  for (uint8_t led = 0; led < 4; ++led) digitalWrite(ALARM_LED_PINS[led], led < lit);
  digitalWrite(BUZZER_PIN, test || lamps.buzzer);
  // Steady for a fault that the host reports; flashing four times a second with no host.
  digitalWrite(FAULT_LED_PIN, hostSilent ? (nowMs & 128) != 0 : test || lamps.fault);
}
