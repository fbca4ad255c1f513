// Asks when the authority wants a certificate renewed (RFC 9773).
#pragma once

#include "core/protocol/acme_task.h"
#include "core/protocol/control.h"
#include "instances/acme/conversation/problem.h"

namespace velocity::acme {

Outcome<control::RenewalWindow> ask_renewal_window(const AcmeTask& task, Environment& environment);

}  // namespace velocity::acme
