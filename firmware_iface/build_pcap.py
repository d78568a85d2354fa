"""Builds the binding to libpcap's live capture."""

from cffi import FFI

builder = FFI()
builder.cdef("""
    #define PCAP_ERRBUF_SIZE ...
    #define PCAP_ERROR_PERM_DENIED ...
    #define PCAP_ERROR_NO_SUCH_DEVICE ...
    #define PCAP_NETMASK_UNKNOWN ...
    typedef ... pcap_t;
    struct bpf_program { ...; };
    struct pcap_pkthdr { uint32_t caplen; ...; };

    pcap_t *pcap_create(const char *interface, char *error);
    int pcap_set_snaplen(pcap_t *, int);
    int pcap_set_promisc(pcap_t *, int);
    int pcap_set_timeout(pcap_t *, int milliseconds);
    int pcap_set_buffer_size(pcap_t *, int);
    int pcap_activate(pcap_t *);
    int pcap_setnonblock(pcap_t *, int, char *error);
    int pcap_compile(pcap_t *, struct bpf_program *, const char *, int optimise, uint32_t netmask);
    int pcap_setfilter(pcap_t *, struct bpf_program *);
    int pcap_datalink(pcap_t *);
    int pcap_get_selectable_fd(pcap_t *);
    int pcap_next_ex(pcap_t *, struct pcap_pkthdr **, const uint8_t **);
    char *pcap_geterr(pcap_t *);
    const char *pcap_statustostr(int);
""")
builder.set_source("firmware_iface._pcap", "#include <pcap/pcap.h>", libraries=["pcap"])
