/* The lines by which connect-agent answers. A site's prologs may print others among them. */
#pragma once

#define AGENT_READY "gpu-adopt ready"
#define AGENT_KEY "gpu-adopt key "
