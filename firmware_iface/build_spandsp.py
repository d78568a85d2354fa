"""Builds the binding to the parts of spandsp that hear keys and tones."""

from cffi import FFI

builder = FFI()
builder.cdef("""
    typedef ... dtmf_rx_state_t;
    typedef ... super_tone_rx_state_t;
    typedef ... super_tone_rx_descriptor_t;
    typedef void (*tone_report_func_t)(void *, int, int, int);

    dtmf_rx_state_t *dtmf_rx_init(dtmf_rx_state_t *, void (*)(void *, const char *, int), void *);
    void dtmf_rx_set_realtime_callback(dtmf_rx_state_t *, tone_report_func_t, void *);
    void dtmf_rx_parms(dtmf_rx_state_t *, int filter_dial_tone, int twist, int reverse_twist, int threshold);
    int dtmf_rx(dtmf_rx_state_t *, const int16_t *, int);
    int dtmf_rx_free(dtmf_rx_state_t *);

    super_tone_rx_descriptor_t *super_tone_rx_make_descriptor(super_tone_rx_descriptor_t *);
    int super_tone_rx_add_tone(super_tone_rx_descriptor_t *);
    int super_tone_rx_add_element(super_tone_rx_descriptor_t *, int tone, int f1, int f2, int min_ms, int max_ms);
    super_tone_rx_state_t *super_tone_rx_init(
        super_tone_rx_state_t *, super_tone_rx_descriptor_t *, tone_report_func_t, void *);
    int super_tone_rx(super_tone_rx_state_t *, const int16_t *, int);
    int super_tone_rx_free(super_tone_rx_state_t *);

    extern "Python" void on_change(void *, int, int, int);
""")
builder.set_source("firmware_iface._spandsp", "#include <spandsp.h>", libraries=["spandsp"])
