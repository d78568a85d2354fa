#pragma once
#include "include/verifier.h"
#include "search/viterbi.h"

/* The new logit of a candidate, whose path's phones are `link` and those before it. */
float tr_verify(const tr_verifier *verifier, const tr_link *links, int32_t link, const tr_result *candidate);
