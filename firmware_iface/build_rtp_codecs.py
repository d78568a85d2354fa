"""Builds the binding to spandsp's G.722 and to libopus. Both can work at 8 kHz, which saves a resampler."""

from cffi import FFI

builder = FFI()
builder.cdef("""
    enum { G722_SAMPLE_RATE_8000, ... };
    typedef ... g722_decode_state_t, g722_encode_state_t;
    g722_decode_state_t *g722_decode_init(g722_decode_state_t *, int bits_a_second, int options);
    g722_encode_state_t *g722_encode_init(g722_encode_state_t *, int bits_a_second, int options);
    int g722_decode(g722_decode_state_t *, int16_t *, const uint8_t *, int);
    int g722_encode(g722_encode_state_t *, uint8_t *, const int16_t *, int);
    int g722_decode_free(g722_decode_state_t *);
    int g722_encode_free(g722_encode_state_t *);

    #define OPUS_APPLICATION_VOIP ...
    #define OPUS_SET_COMPLEXITY_REQUEST ...
    typedef ... OpusDecoder, OpusEncoder;
    OpusDecoder *opus_decoder_create(int32_t rate, int channels, int *error);
    OpusEncoder *opus_encoder_create(int32_t rate, int channels, int application, int *error);
    int opus_encoder_ctl(OpusEncoder *, int request, int32_t value);
    int opus_decode(OpusDecoder *, const uint8_t *, int32_t, int16_t *, int room, int correct_errors);
    int32_t opus_encode(OpusEncoder *, const int16_t *, int, uint8_t *, int32_t room);
    void opus_decoder_destroy(OpusDecoder *);
    void opus_encoder_destroy(OpusEncoder *);
""")
builder.set_source(
    "firmware_iface._rtp_codecs", "#include <spandsp.h>\n#include <opus/opus.h>", libraries=["spandsp", "opus"]
)
