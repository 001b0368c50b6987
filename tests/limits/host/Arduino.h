// As much of the Arduino core as the sketch's parser needs, to run it under the host's sanitizers.
#pragma once

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct {
  int availableForWrite() { return 63; }
  void write(char byte) { putchar(byte); }
  void write(const char *text) { fputs(text, stdout); }
  void write(const char *text, size_t length) { fwrite(text, 1, length, stdout); }
} Serial;

inline void utoa(unsigned number, char *text, int) { sprintf(text, "%u", number); }
