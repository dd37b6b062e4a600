"""Why a patch or a hunk has its status. `render.reasons` puts each reason into words."""

Reason = str
