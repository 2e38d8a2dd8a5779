name: deliberation
description: Seats without roles take positions blind, revise them, and a judge rules
include: council
panel: balanced
