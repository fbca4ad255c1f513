#include "tls/kernel.h"

#include <linux/tls.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "core/system/fd.h"

namespace velocity::tls {

Result<> probe_kernel() {
  const Fd listener{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const Fd client{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* address = reinterpret_cast<sockaddr*>(&loopback);
  socklen_t size = sizeof loopback;
  if (::bind(listener.borrow(), address, size) != 0 || ::listen(listener.borrow(), 1) != 0 ||
      ::getsockname(listener.borrow(), address, &size) != 0 ||
      ::connect(client.borrow(), address, size) != 0) {
    return fail_errno("cannot make a loopback connection to try it on");
  }
  if (::setsockopt(client.borrow(), SOL_TCP, TCP_ULP, "tls", 3) != 0) {
    if (errno == ENOENT) return fail("the kernel's tls module is missing or not loaded");
    return fail_errno("the kernel refuses TLS on a socket");
  }
  const tls12_crypto_info_aes_gcm_128 keys{.info = {TLS_1_3_VERSION, TLS_CIPHER_AES_GCM_128}};
  if (::setsockopt(client.borrow(), SOL_TLS, TLS_TX, &keys, sizeof keys) != 0) {
    return fail_errno("the kernel refuses an AES-GCM key");
  }
  return {};
}

}  // namespace velocity::tls
