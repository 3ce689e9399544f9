"""The page's style sheet. It is Python because only Python travels with a module."""

STYLE = """
:root { color-scheme: light dark; --page: #fff; --card: #f5f6f8; --ink: #1b1f24; --dim: #59626d; --rule: #d5d9de;
  --passed: #1a7f45; --failed: #c62828; --suspect: #9a6200; --untested: #66707b; --line: #1f62c4; --on: #fff;
  --calm: #a9d8ba }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #12151a; --card: #1c2128; --ink: #e6e9ed; --dim: #9ba5b0; --rule: #363d46; --passed: #4cc47f;
    --failed: #ff7b72; --suspect: #e3b341; --untested: #9ba5b0; --line: #6cb0ff; --on: #12151a; --calm: #27583c }
}
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact }
body { margin: 0 auto; padding: 24px; max-width: 1120px; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: break-word }
h1 { margin: 0; font-size: 26px } h1 b { color: var(--own); margin-right: 8px }
h2 { margin: 28px 0 10px; font-size: 19px } h3 { margin: 18px 0 6px; font-size: 16px }
h2, h3, summary { break-after: avoid } p { margin: 6px 0 } a { color: var(--line) } li { margin: 4px 0 }
.passed { --own: var(--passed) } .failed { --own: var(--failed) } .suspect { --own: var(--suspect) }
.untested { --own: var(--untested) }
header, article { padding: 12px 16px; margin: 10px 0; background: var(--card); border-left: 5px solid var(--own) }
article h3 { margin-top: 0 }
.stamp { padding: 6px 12px; border: 2px dashed var(--suspect); color: var(--suspect); font-weight: 600 }
.aside, dt, figcaption, th { color: var(--dim); font-size: 13px }
dl { display: flex; flex-wrap: wrap; gap: 4px 28px; margin: 10px 0 0 } dd { margin: 0 } dl div { max-width: 100% }
.badge { padding: 1px 8px; border-radius: 9px; background: var(--own); color: var(--on); font-size: 13px;
  font-weight: 600; white-space: nowrap }
.wide { overflow-x: auto } table { width: 100%; border-collapse: collapse; font-size: 14px }
th, td { padding: 5px 12px 5px 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top }
.ticket { margin-bottom: 10px; table-layout: fixed } .ticket th { width: 110px }
.ticket th, .ticket td { padding-block: 2px; border: 0; overflow-wrap: anywhere }
tr, figure, .rack { break-inside: avoid }
.map { display: flex; flex-wrap: wrap; gap: 10px; margin-top: 10px; --cell: 22px }
.map.dense { gap: 6px; --cell: 10px; font-size: 11px }
.rack { padding: 4px 6px; border: 1px solid var(--rule); border-radius: 4px; max-width: 100% }
.rack.suspect { border: 2px solid var(--own) }
.rack div { display: flex; flex-wrap: wrap; gap: 2px; max-width: calc(var(--across) * (var(--cell) + 2px)) }
.rack a { min-width: var(--cell); height: var(--cell); border-radius: 2px; background: var(--own); color: var(--on);
  font-size: calc(var(--cell) * .7); font-weight: 700; line-height: var(--cell); text-align: center;
  text-decoration: none }
.rack a.passed { background: var(--calm); color: var(--ink); font-weight: 400 }
.named .rack div { max-width: none } .named .rack a { padding: 0 6px; font-size: 13px; overflow: hidden }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 330px), 1fr)); gap: 8px 24px }
figure { margin: 0 } svg { width: 100%; height: auto } svg text { fill: var(--dim); font-size: 11px }
.grid { stroke: var(--rule) } .band { fill: var(--line); opacity: .2 } .bar { fill: var(--line) }
.bar.failed { fill: var(--failed) } .curve { fill: none; stroke: var(--line); stroke-width: 2 }
.curve.rerun { stroke: var(--passed) } .curve.low { stroke-width: 1 }
.limit { stroke: var(--failed); stroke-dasharray: 5 3; stroke-width: 1.5 }
svg text.bound { fill: var(--failed); paint-order: stroke; stroke: var(--page); stroke-width: 3px }
.timeline { position: relative; margin-top: 10px; height: 20px; background: var(--calm) }
.timeline i { position: absolute; height: 100%; min-width: 1px; background: var(--own) }
.key i { display: inline-block; width: 10px; height: 10px; margin: 0 4px 0 12px; background: var(--own) }
.training { --own: var(--calm) } .lostWork { --own: var(--failed) } .reschedule { --own: var(--suspect) }
.resume { --own: var(--untested) } .save { --own: var(--line) }
.heat { max-width: 800px; margin-top: 10px } .heat .key i { margin: 0 4px 0 0 } .heat .key i ~ i { margin-left: 12px }
.heat rect, .heat path { fill: var(--own) } .heat .border { fill: none; stroke: var(--ink) }
.heat g text { fill: var(--figure, #1b1f24); text-anchor: middle } .unmeasured { --own: var(--card) }
.heat0 { --own: #a9d8ba } .heat1 { --own: #e4efb0 } .heat2 { --own: #fee08b } .heat3 { --own: #fdae61 }
.heat4 { --own: #f46d43 } .heat5 { --own: #c62828; --figure: #fff } .heat6 { --own: #5b1a6e; --figure: #fff }
pre { margin: 6px 0; padding: 8px; background: var(--card); font-size: 12px; white-space: pre-wrap;
  overflow-wrap: anywhere }
summary { cursor: pointer; margin-top: 6px }
@media print { body { padding: 0; font-size: 12px } details:not([open]) { display: none } .wide { overflow: visible } }
"""
