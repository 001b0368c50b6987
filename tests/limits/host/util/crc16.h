#pragma once

inline uint16_t _crc_xmodem_update(uint16_t crc, uint8_t byte) {
  crc ^= byte << 8;
  for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0);
  return crc;
}
