"""Each country's call progress tones."""

from functools import cache
from typing import NamedTuple

# A tone; its hertz, where + adds two and x modulates one; its milliseconds on and off; and the countries that send it.
# The figures are those of the ITU's "Various tones used in national networks" (E.180 Supplement 2, as of 1 May 2010)
# and of Asterisk's indications.conf, less those of PBXs and mobile networks, and those outside 300 to 700 Hz.
# Where the ITU gives a country no dial tone, or ring voltage's 25 Hz as its ringback, that has its busy tone's pitch.
# A ringback that it lists as 0.4 s on and 0.2 s off, and nothing else, is taken for the double ring.
_TABLE = """
dial 330 steady: wf
dial 330+440 steady: bh nc
dial 350+400 steady: gi sh
dial 350+440 steady: ae ag ai bb bm bs ca dm gd hk io jm kn kr ms pg qa sc tc tt tw uk us vg
dial 350+450 steady: ac bw cy fk gg je vc
dial 350+450 750/750: vc
dial 360+400 1300/300/200/500: gy
dial 400 steady: ao ck cl do gh ie il jp mz ng nr nz pk sb sz tk tz
dial 400x25 steady: bt in pg
dial 400x33 steady: na za
dial 400x50 steady: bn mv th
dial 400+425 steady: au
dial 400+450 steady: au fj mm
dial 413+438 steady: au
dial 414 steady: il
dial 420 steady: at li
dial 420x40 steady: jo
dial 425 steady: ad al ar aw be bf bg bi bj br by cf ch ci co cu de dj dk dz ec ee eg es et fi fo ge gl gm hu id ie ir
    is ke kg kh ki kw ky la lb lc lk lr ls lt lu lv ma md mg ml mo mr mu mw mx my nl no np om pa pe pg ph pl pt py ru sa
    sd se sg sl sr st sv tj tm tn tv tz ug uy ve vu ye zm zw
dial 425 200/200/600/1000: it mt
dial 425 200/300/700/800: ba gr hr mk si
dial 425 250/250/250/1000: bg
dial 425 250/300/700/800: bg
dial 425 250/750/750/1000: bg
dial 425 330/330/660/660: cz sk
dial 425 600/1000/200/200: sm
dial 425 700/800/200/300: rs
dial 425 750/750/250/250: cu
dial 425x25 steady: au ws
dial 440 steady: bf bj cm fr ga gf gp hn km mc mg mq nc ne pf pm re rw sn td wf yt
dial 445 steady: gl
dial 450 steady: at bd cd cn cr gn ie ng ro sl sy tr
dial 450 700/800/200/300: uy
ringback 400 400/200/400/2000: mv tz
ringback 400 400/200/400/2200: do
ringback 400 400/200/400/4000: sz
ringback 400 1000/500: sy
ringback 400 1000/2000: pk
ringback 400 1000/3000: cl il
ringback 400 1000/4000: gh li ls nr th
ringback 400 1000/5000: ao mz st
ringback 400 1700/3300: sn
ringback 400 2000/4000: mm ng
ringback 400x20 1000/2000: jp
ringback 400x25 400/200/400/2000: in pg uk
ringback 400x25 400/200/400/2600: bt
ringback 400x25 1000/2000: in
ringback 400x33 400/200/400/2000: na za
ringback 400+425 400/200/400/2000: au
ringback 400+450 380/250/380/2000: qa
ringback 400+450 384/192/384/2016: ac
ringback 400+450 400/200/400/2000: ae au bn ck cu fk gg gi ie je nz pg qa sb sh tk uk vc
ringback 413+438 400/200/400/2000: au
ringback 414 1000/3000: il
ringback 420 1000/5000: at li th
ringback 420x40 1000/2000: cu
ringback 420x40 1000/4000: jo
ringback 425 150/300: pe
ringback 425 375/250/375/2000: lc
ringback 425 400/200/400/2000: ae bh bw ie kh ki lk my om pg sc ug
ringback 425 400/4000: tm
ringback 425 670/3000/1500/5000: ke
ringback 425 800/3200: by kg md ru tj
ringback 425 1000/500/1000/10000: tv
ringback 425 1000/1000: sr
ringback 425 1000/1000/1000/5000: pt
ringback 425 1000/3000: be
ringback 425 1000/3000/1000/5000: my
ringback 425 1000/4000: al ar aw ba bf bg br ch cu cz de dk ee es et fi fo ge gl gm gr hr id ir is it kw ky la lb li lr
    ls lt lu lv ma md mk mo mt mu mw mx nl no pl py rs ru sd se si sk sl sm tz ug uy ve vu ye zm
ringback 425 1000/4500: co
ringback 425 1000/5000: pt se
ringback 425 1000/9000: bg
ringback 425 1100/3100: np
ringback 425 1200/4600: sa sv
ringback 425 1200/4650: ec pa tn
ringback 425 1250/3750: hu
ringback 425 1500/3000: ad cy es ml
ringback 425 1500/3500: bg dj dz mr
ringback 425 1700/3300: bi bj cf ci ma mg
ringback 425 1750/3250: gy
ringback 425 2000/2000: ma
ringback 425x24 400/200/400/2000: sg
ringback 425x25 400/200/400/2000: fj ws
ringback 425x50 2000/1000: eg
ringback 425+480 1000/4000: ph
ringback 440 400/200/400/2000: ug
ringback 440 1000/4000: hn
ringback 440 1500/3500: fr gf gp mq pm re wf yt
ringback 440 1700/3300: bf bj cm ga mc mg nc ne pf rw td
ringback 440 1710/50: km
ringback 440+480 400/200/400/3000: hk
ringback 440+480 1000/2000: kr tw
ringback 440+480 1000/3000: io
ringback 440+480 2000/4000: ag ai bb bm bs ca cu dm gd jm kn ms tc tt us vg
ringback 440+620 2000/4000: cu
ringback 445 1000/4000: gl
ringback 450 400/200: ug
ringback 450 400/200/400/2000: gn
ringback 450 400/200/400/2200: do
ringback 450 1000/500: sy
ringback 450 1000/4000: bd cn lr sl zw
ringback 450 1000/5000: at
ringback 450 1200/4900: cr
ringback 450 1500/4500: ro
ringback 450 2000/4000: cd ng tr
ringback 450x25 1000/9000: rs
ringback 450x25 1850/4150: ro
ringback 480 2000/4000: bf bs
ringback 480+620 2000/4000: cu
busy 400 250/250: gh
busy 400 360/360: li
busy 400 375/375: ae au bn do fk gg gi je pg qa sh uk vc zw
busy 400 384/384: ac
busy 400 400/200: ug
busy 400 400/400: sz
busy 400 500/500: ao ck cl cu il jp mv mz na ng nr nz pk qa sb st sz th tk tz za
busy 400 600/600: bt
busy 400 750/750: in
busy 400 800/800: do
busy 400 1000/1000: iq
busy 400+450 800/800: qa
busy 414 500/500: il
busy 420 400/400: at li
busy 420x40 500/500: jo
busy 425 200/200: ad es sm
busy 425 200/400: rs
busy 425 200/500: bg
busy 425 200/600: ke
busy 425 250/250: bg br co dk fo gl is mx np se sr tn
busy 425 300/200: ar
busy 425 300/300: bg ee fi gr hu li lv
busy 425 320/320: pa sv
busy 425 330/330: cz ec sk
busy 425 350/350: lt md ru
busy 425 375/375: ae au bh kh ki pg sc
busy 425 380/380: bw
busy 425 400/400: by et kg ma ru tj tm
busy 425 480/480: de lu
busy 425 500/500: al aw ba be bf bg bi bj cf ch ci cu cy dj dk dz es gm gy hr id ie ir it kw ky lb lc li lr ls ma mg mk
    ml mo mr mt mw my nl no om pe pl pt py rs sa se si sl tv ug uy ve vu ye zm
busy 425 750/750: fj lk mu sg
busy 425 1000/1000: la ls sd tz
busy 425 1000/3000: ge
busy 425x25 375/375: ws
busy 425x50 1000/4000: eg
busy 440 500/500: bf bj cm fr ga gf gp hn km mc mg mq nc ne pf pm re rw sn td wf yt
busy 445 250/250: gl
busy 450 150/180: ro
busy 450 170/170: ro
busy 450 200/200: gn
busy 450 200/300/700/800: bd
busy 450 250/250: mm
busy 450 300/300: at
busy 450 330/330: cr
busy 450 350/350: cn
busy 450 500/500: cd sl sy tr
busy 460+620 500/500: gd
busy 480+620 500/500: ag ai bb bm bs ca cu dm hk io jm kn kr ms ph tc tt tw us vg
busy 620 500/500: bf
congestion 400 100/100: sb
congestion 400 200/200: cl st
congestion 400 250/250: ck cu in mv na ng nz pk tz za
congestion 400 300/300: th
congestion 400 375/375: au bn do pg
congestion 400 400/350: sh
congestion 400 400/350/220/520: qa
congestion 400 400/350/225/525: ae gi je uk vc
congestion 400 400/350/250/520: gg
congestion 400 400/350/255/525: fk
congestion 400 500/500: ao gh jp tk
congestion 400 800/800: do
congestion 414 250/250: il
congestion 420 200/200: at
congestion 420x40 250/250: jo
congestion 425 100/250/350/250/650/250: co
congestion 425 150/150: gr lv
congestion 425 165/165: cz sk
congestion 425 167/167: be tn zw
congestion 425 175/175: np ru
congestion 425 200/200: ad al ba ch dk ee fi gr it kg li ls lt md mk no pt se si sl
congestion 425 200/200/200/200/200/600: es pe
congestion 425 200/600: ke
congestion 425 220/220: bg
congestion 425 240/240: de lb lu
congestion 425 250/250: aw bf bg bi bw cu cy dk es fo gl hr id ir is kw ky lc lk mo mx nl py sa sg sr ug uy ve ye zm
congestion 425 250/250/750/250: br
congestion 425 250/750: se
congestion 425 300/300: hu
congestion 425 300/400: ar
congestion 425 320/320: pa sv
congestion 425 330/330: ec
congestion 425 370/370: fj
congestion 425 375/375: au kh ki la pg sd tz
congestion 425 400/200/225/525: sc
congestion 425 400/350/225/525: ae bh
congestion 425 400/400: et ma tj tm
congestion 425 500/250: my
congestion 425 500/500: bg cf gm gy ls ma mt my om pl vu
congestion 425 1000/1000: ge
congestion 425x25 375/375: ws
congestion 440 250/250: cm fr hn
congestion 440 500/500: ga ne pf
congestion 445 250/250: gl
congestion 450 200/200/200/200/200/200/600/200: tr
congestion 450 250/250: bd sy
congestion 450 300/300: at
congestion 450 330/330: cr
congestion 450 500/500: cd eg
congestion 450 700/700: cn
congestion 480 500/500: mm
congestion 480+620 250/200: bs
congestion 480+620 250/250: ag ai bb bm ca dm hk jm kn ms ph tc tw us vg
congestion 480+620 300/200: kr
congestion 620 250/250: bf
"""
# For a country that has told the ITU nothing: the 425 Hz that E.180 recommends, in the table's commonest cadences.
_USUAL = """
dial 425 steady:
ringback 425 800/3200:
ringback 425 1000/4000:
ringback 425 1500/3500:
busy 425 375/375:
busy 425 500/500:
congestion 425 200/200:
congestion 425 250/250:
"""


class NationalTone(NamedTuple):
    name: str
    hertz: tuple[int, ...]
    modulation: int = 0
    milliseconds: tuple[int, ...] = ()
    """On, off, on, off and so on for one cycle; none for a steady tone."""


def _read(table: str) -> dict[NationalTone, list[str]]:
    tones = {}
    for row in table.replace("\n ", " ").strip().splitlines():
        name, pitch, times, *countries = row.replace(":", "").split()
        hertz, _, modulation = pitch.partition("x")
        milliseconds = () if times == "steady" else tuple(map(int, times.split("/")))
        tones[NationalTone(name, tuple(map(int, hertz.split("+"))), int(modulation or 0), milliseconds)] = countries
    return tones


@cache
def published_tones() -> dict[str, list[NationalTone]]:
    by_country: dict[str, list[NationalTone]] = {}
    for tone, countries in _read(_TABLE).items():
        for country in countries:
            by_country.setdefault(country, []).append(tone)
    return by_country


USUAL_TONES = list(_read(_USUAL))
