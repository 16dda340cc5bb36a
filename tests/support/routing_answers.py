"""Compares the answers of `shunt replay` with expected ones.

An expected line is an answer as shunt prints it, with these allowances:

- An answer may have more members than the expected line, but no more tables, servers or partitions.
- `error`: any message will do.
- `pinot`: not compared. In a quirk case it records the different answer that Pinot 1.5.1 gives.
- `choices` stands in for a table's `servers` where more than one pick is right. Each of its `segments` must be routed
  once: as required on a server of `requiredOn`, or as optional on a server of `optionalOn`. It may be left out only
  if a server of `optionalOn` gets no required segment, because such a server is not contacted.
- `spread`: each server's share of the choices must be within 3 + 3 * sqrt(even share) segments of an even share.
- `mustKeep` and `mustPrune` stand in for `numPrunedSegments` where a router may prune more or less finely. A segment
  of `choices` that is in neither may be pruned, and must then be counted as pruned.
"""

import collections
import json
import math

import programs

QUESTIONS = ("route", "status", "partitions")
NAME_MAPS = ("tables", "servers", "partitions")  # objects whose keys are data, not members
MISSING = object()


class Difference(AssertionError):
    pass


def show(value):
    text = "nothing" if value is MISSING else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 300 else text[:300] + "..."


def differ(where, expected, got):
    return Difference(f"{where}: expected {expected}, got {show(got)}")


def compare(expected, got, where, keys_are_names=False):
    if isinstance(expected, dict):
        if not isinstance(got, dict):
            raise differ(where, show(expected), got)
        if keys_are_names:
            compare(sorted(expected), sorted(got), f"keys of {where}")
        elif "choices" in expected:
            return compare_choices(expected, got, where)
        for key, value in expected.items():
            compare(value, got.get(key, MISSING), f"{where}.{key}".lstrip("."), not keys_are_names and key in NAME_MAPS)
    elif isinstance(expected, list) and is_names(got) and expected != got:
        faults = {"missing": sorted(set(expected) - set(got)), "unexpected": sorted(set(got) - set(expected))}
        found = "; ".join(f"{kind} {show(names)}" for kind, names in faults.items() if names)
        raise Difference(f"{where}: {found or 'out of order or repeated: ' + show(got)}")
    elif type(expected) is not type(got) or expected != got:
        raise differ(where, show(expected), got)


def is_names(value):
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def java_order(name):
    return name.encode("utf-16-be", "surrogatepass")


def read_picks(servers, where):
    """Returns {segment: (server, is optional)}."""
    if not isinstance(servers, dict):
        raise differ(where, "an object", servers)
    picks = {}
    for server, lists in servers.items():
        for member in ("segments", "optionalSegments"):
            names = lists.get(member, MISSING) if isinstance(lists, dict) else MISSING
            if not is_names(names) or names != sorted(names, key=java_order):
                raise differ(f"{where}.{server}.{member}", "a sorted list of names", names)
            for name in names:
                if name in picks:
                    raise Difference(f"{where}: {name} is routed twice, to {picks[name][0]} and {server}")
                picks[name] = (server, member == "optionalSegments")
        if not lists["segments"]:
            raise Difference(f"{where}: {server} is listed with no required segment")
    return picks


def compare_choices(expected, got, where):
    picks = read_picks(got.get("servers", MISSING), f"{where}.servers")
    contacted = set(got["servers"])
    offered = {name: choice for choice in expected["choices"] for name in choice["segments"]}
    for name in sorted(set(picks) - set(offered)):
        raise Difference(f"{where}: {name} must not be routed, but went to {picks[name][0]}")

    pruned = expected.get("numPrunedSegments", len(expected.get("mustPrune", ())))
    for name, choice in offered.items():
        if name in picks:
            server, optional = picks[name]
            if server not in choice.get("optionalOn" if optional else "requiredOn", ()):
                allowed = {key: servers for key, servers in choice.items() if key != "segments"}
                raise Difference(
                    f"{where}: {name} is {'optional' if optional else 'required'} on {server}; allowed: {show(allowed)}"
                )
        elif "mustKeep" in expected and name not in expected["mustKeep"]:
            pruned += 1
        elif set(choice.get("optionalOn", ())) <= contacted:
            raise Difference(f"{where}: {name} is not routed")
    compare(pruned, got.get("numPrunedSegments", MISSING), f"{where}.numPrunedSegments")
    compare(expected["unavailableSegments"], got.get("unavailableSegments", MISSING), f"{where}.unavailableSegments")
    if expected.get("spread"):
        check_spread(offered, picks, where)


def check_spread(offered, picks, where):
    even, load = collections.Counter(), collections.Counter()
    for name, choice in offered.items():
        if name in picks and not choice.get("optionalOn"):
            load[picks[name][0]] += 1
            for server in choice["requiredOn"]:
                even[server] += 1 / len(choice["requiredOn"])
    for server, share in sorted(even.items()):
        if abs(load[server] - share) > 3 + 3 * math.sqrt(share):
            raise Difference(f"{where}: {server} got {load[server]} segments; an even share is {share:.0f}")


def compare_line(expected, line):
    try:
        got = json.loads(line)
    except ValueError:
        raise differ("answer", "JSON", line) from None
    if not isinstance(got, dict):
        raise differ("answer", "an object", got)
    if ("error" in expected) != ("error" in got):
        raise differ("answer", "an error" if "error" in expected else "no error", got)
    compare({key: value for key, value in expected.items() if key not in ("error", "pinot")}, got, "")


def split_lines(text):
    """Only at line feeds: a name may hold any other character that Python takes for a line break."""
    return text.removesuffix("\n").split("\n") if text else []


def check_replay(history, expected_text):
    """Replays a history, and raises Difference at the first answer that the expected lines do not allow."""
    check_answers(history, expected_text, programs.run("replay", history).stdout)


def check_answers(history, expected_text, answers_text):
    lines = enumerate(split_lines(history.read_text("utf-8")), 1)
    questions = [(number, line) for number, line in lines if line.strip() and set(json.loads(line)) & set(QUESTIONS)]
    expected = split_lines(expected_text)
    assert questions and len(questions) == len(expected), (
        f"{len(questions)} questions, {len(expected)} expected answers"
    )
    answers = split_lines(answers_text)
    assert len(answers) == len(questions), f"{len(answers)} lines of output for {len(questions)} questions"
    for (number, question), wanted, answer in zip(questions, expected, answers, strict=True):
        try:
            compare_line(json.loads(wanted), answer)
        except Difference as difference:
            raise Difference(f"{history}:{number}: {question}\n  {difference}") from None
