from appliance.control import lists
from tests.rig.box import LINE

CARDS = 'lists = ["cards"]\n[list.cards]\nalert = 2\nweights = {"gift card" = 2, "wire transfer" = 1}\n'


def test_a_new_weight_or_level_counts_and_compiles_nothing(start):
    control = start(LINE + CARDS)

    def listening():
        return control.running.compiled.lines["home"]

    search = listening().phrases.parts[-1]
    lists.add_to_list(control, "cards", "Wire Transfer", 3)
    lists.set_alert(control, "cards", 4)
    rule = listening().lists["cards"]
    assert (rule.list.alert, rule.entries["wire transfer"].weight) == (4, 3)
    assert listening().phrases.parts[-1] is search
