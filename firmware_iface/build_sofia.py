"""Builds the binding to Sofia-SIP's user agent. Messages cross it as text, so it needs none of the headers' structs."""

from cffi import FFI

HEADERS = "/usr/include/sofia-sip-1.12"
TAGS = {
    "tag": "next",
    "nutag": "url sips_url certificate_dir media_enable appl_method autoack auth proxy registrar m_username "
    "outbound keepalive keepalive_stream min_se session_refresher update_refresh with "
    "auto302 auto305",
    "siptag": "allow_str supported_str user_agent_str from_str to_str contact_str expires_str content_type_str "
    "payload_str refer_to_str",
    "ntatag": "maxsize tcp_rport tls_rport",
    "tptag": "tls_version tls_verify_policy tls_verify_depth",
}
EVENTS = "i_invite i_ack i_bye i_update i_info i_notify i_terminated i_outbound"
EVENTS += " r_register r_invite r_refer r_bye r_update r_shutdown"

builder = FFI()
for family, names in TAGS.items():
    builder.cdef("".join(f"static const void *const {family}_{name};" for name in names.split()))
builder.cdef(f"typedef enum {{ {', '.join(f'nua_{name}' for name in EVENTS.split())}, ... }} nua_event_t;")
builder.cdef("""
    #define SU_WAIT_IN ...
    #define TPTLS_VERIFY_SUBJECTS_OUT ...
    enum { nua_remote_refresher, ... };

    typedef ... su_root_t, su_home_t, nua_t, nua_handle_t, msg_t, sip_t;
    typedef struct { ...; } su_wait_t;
    typedef struct { const struct tag_type_s *t_tag; intptr_t t_value; ...; } tagi_t;
    typedef struct { int ai_protocol; struct sockaddr *ai_addr; uint32_t ai_addrlen; ...; } su_addrinfo_t;

    int su_init(void);
    void su_free(su_home_t *, void *);
    su_root_t *su_root_create(void *);
    int su_root_threading(su_root_t *, int);
    long su_root_step(su_root_t *, long milliseconds);
    int su_wait_create(su_wait_t *, int descriptor, int events);
    int su_root_register(su_root_t *, su_wait_t *, int (*)(void *, su_wait_t *, void *), void *, int priority);
    int su_root_deregister(su_root_t *, int);

    /* Each list of tags is given as tag_next and an array. */
    nua_t *nua_create(
        su_root_t *,
        void (*)(nua_event_t, int, const char *, nua_t *, void *, nua_handle_t *, void *, const sip_t *, tagi_t *),
        void *, const void *, intptr_t);
    void nua_shutdown(nua_t *);
    nua_handle_t *nua_handle(nua_t *, void *, const void *, intptr_t);
    void nua_handle_destroy(nua_handle_t *);
    void nua_set_hparams(nua_handle_t *, const void *, intptr_t);
    void nua_register(nua_handle_t *, const void *, intptr_t);
    void nua_authenticate(nua_handle_t *, const void *, intptr_t);
    void nua_respond(nua_handle_t *, int status, const char *phrase, const void *, intptr_t);
    void nua_invite(nua_handle_t *, const void *, intptr_t);
    void nua_cancel(nua_handle_t *, const void *, intptr_t);
    void nua_ack(nua_handle_t *, const void *, intptr_t);
    void nua_bye(nua_handle_t *, const void *, intptr_t);
    void nua_refer(nua_handle_t *, const void *, intptr_t);

    msg_t *nua_current_request(const nua_t *);
    su_addrinfo_t *msg_addrinfo(msg_t *);
    char *msg_as_string(su_home_t *, msg_t *, void *, int flags, size_t *length);
    int nta_sip_is_internal(const sip_t *);
    size_t heap_in_use(void);

    extern "Python" void on_event(
        nua_event_t, int, const char *, nua_t *, void *, nua_handle_t *, void *, const sip_t *, tagi_t *);
    extern "Python" int on_readable(void *, su_wait_t *, void *);
""")
builder.set_source(
    "firmware_iface._sofia",
    """
    #include <malloc.h>
    #include <sofia-sip/msg_addr.h>
    #include <sofia-sip/msg_header.h>
    #include <sofia-sip/nta.h>
    #include <sofia-sip/nua.h>
    #include <sofia-sip/tport_tag.h>

    static size_t heap_in_use(void) { return mallinfo2().uordblks; }
    """,
    libraries=["sofia-sip-ua"],
    extra_compile_args=[f"-I={HEADERS}", f"-I{HEADERS}"],  # The = stands for a cross-compiler's root.
)
