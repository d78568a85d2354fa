#define _POSIX_C_SOURCE 199309L
#include "clock.h"

#include <time.h>

int64_t tr_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}
