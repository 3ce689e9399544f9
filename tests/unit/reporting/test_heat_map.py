import re
from xml.etree import ElementTree

from ansible_collections.readiness.gpu.plugins.module_utils.reports.page.heat_map import HeatMap
from ansible_collections.readiness.gpu.plugins.module_utils.reports.page.rendering import PAGES


def drawn(groups, speeds):
    pairs = [{"nodes": list(nodes), "speed": speed} for nodes, speed in speeds.items()]
    measured = HeatMap("check", {"groups": groups, "pairs": pairs, "fullSpeed": 100, "unit": "GB/s"})
    page = PAGES.get_template("charts.html.j2").module.heat_map(measured)
    return page, ElementTree.fromstring(page).find("svg")


def test_rows_follow_the_groups_and_each_cell_says_its_speed():
    _, svg = drawn([["b", "d"], ["a"]], {("b", "d"): 99, ("a", "b"): 25, ("<c>", "d"): None})
    assert [text.text for text in svg.findall("text[@text-anchor]")] == ["b", "d", "a", "<c>"]
    cells = {cell.find("title").text: cell.get("class") for cell in svg.findall("g")}
    assert cells["b with d: 99 GB/s"] == cells["d with b: 99 GB/s"] == "heat0"
    assert (cells["a with b: 25 GB/s"], cells["<c> with d: failed"], len(cells)) == ("heat5", "heat6", 6)


def test_at_4096_nodes_a_small_group_keeps_its_own_row_and_the_picture_stays_small():
    nodes = [f"n{index:04}" for index in range(4096)]
    few, rest = nodes[::256], [node for index, node in enumerate(nodes) if index % 256]
    speeds = {(node, rest[(index * 37 + 1) % len(rest)]): 100 for index, node in enumerate(rest)}
    page, svg = drawn([rest, few], speeds | {(node, rest[0]): 50 for node in few})
    assert [text.text for text in svg.findall("text")] == ["Group 1: 4080 nodes", "Group 2: 16 nodes"]
    assert len(re.findall("M", svg.find("path[@class='heat4']").get("d"))) == 2
    assert (len(page) < 150_000, "A row is up to 64 nodes" in page) == (True, True)
