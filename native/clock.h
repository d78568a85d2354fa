#pragma once
#include <stdint.h>

int64_t tr_now(void); /* in nanoseconds */
