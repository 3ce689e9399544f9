#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: _helm_release
short_description: Private. Compare a Helm release with what is wanted
version_added: 0.1.0
author: The readiness.gpu maintainers (!UNKNOWN)
description:
  - Takes over an abandoned release. If the release must change, fetches its chart and chooses the CRDs to update.
options:
  release: {description: The release from the role's plan., type: dict, required: true}
  done: {description: The change that Helm has just tried. The chart's origin is then noted., type: str}
  outcome: {description: That task's result. An error in it is reported without secrets., type: dict}
"""

EXAMPLES = r"""
# See the role readiness.gpu._helm.
"""
