#include "tls/kernel.h"

#include <endian.h>
#include <linux/tls.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "core/system/fd.h"

namespace velocity::tls {
namespace {

constexpr unsigned char kAlertRecord = 21;

template <class Info>
int set_kernel_keys(int socket, int option, std::uint16_t cipher, const TrafficKeys& keys) {
  Info info{.info = {keys.version, cipher}};
  const std::uint64_t record = htobe64(keys.next_record);
  std::memcpy(info.rec_seq, &record, sizeof record);
  std::memcpy(info.key, keys.key.bytes.data(), sizeof info.key);

  // The nonce is the salt and then the iv. In TLS 1.2 with GCM the latter is the sender's choice.
  constexpr std::size_t kSaltBytes = sizeof info.iv == sizeof record ? 4 : 0;
  if constexpr (kSaltBytes > 0) std::memcpy(info.salt, keys.iv.bytes.data(), kSaltBytes);
  if (keys.iv.size == kSaltBytes) {
    std::memcpy(info.iv, &record, sizeof record);
  } else {
    std::memcpy(info.iv, &keys.iv.bytes[kSaltBytes], sizeof info.iv);
  }

  const int result = ::setsockopt(socket, SOL_TLS, option, &info, sizeof info);
  ::explicit_bzero(&info, sizeof info);
  return result;
}

int set_kernel_keys(int socket, int option, const TrafficKeys& keys) {
  if (keys.cipher == Cipher::kAes128Gcm) {
    return set_kernel_keys<tls12_crypto_info_aes_gcm_128>(socket, option, TLS_CIPHER_AES_GCM_128,
                                                          keys);
  }
  if (keys.cipher == Cipher::kAes256Gcm) {
    return set_kernel_keys<tls12_crypto_info_aes_gcm_256>(socket, option, TLS_CIPHER_AES_GCM_256,
                                                          keys);
  }
  return set_kernel_keys<tls12_crypto_info_chacha20_poly1305>(socket, option,
                                                              TLS_CIPHER_CHACHA20_POLY1305, keys);
}

// An alert as the socket calls see it, with its record type in a control message.
struct AlertMessage {
  Alert alert{};
  iovec piece{&alert, sizeof alert};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(1)> control{};
  msghdr header{.msg_iov = &piece,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};

  cmsghdr& type_header() { return *reinterpret_cast<cmsghdr*>(control.data()); }
  unsigned char& record_type() { return *CMSG_DATA(&type_header()); }
};

}  // namespace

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
  return give_to_kernel(client.borrow(), Direction::kSend, {.version = TLS_1_3_VERSION});
}

Result<> give_to_kernel(int socket, Direction direction, const TrafficKeys& keys) {
  if (::setsockopt(socket, SOL_TCP, TCP_ULP, "tls", 3) != 0 && errno != EEXIST) {
    if (errno == ENOENT) return fail("the kernel's tls module is missing or not loaded");
    return fail_errno("the kernel refuses TLS on a socket");
  }
  if (set_kernel_keys(socket, direction == Direction::kSend ? TLS_TX : TLS_RX, keys) != 0) {
    return fail_errno("the kernel refuses the cipher");
  }
  return {};
}

Result<> send_kernel_alert(int socket, Alert alert) {
  AlertMessage message{alert};
  message.type_header().cmsg_len = CMSG_LEN(1);
  message.type_header().cmsg_level = SOL_TLS;
  message.type_header().cmsg_type = TLS_SET_RECORD_TYPE;
  message.record_type() = kAlertRecord;
  if (::sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
    return fail_errno("cannot send an alert");
  }
  return {};
}

bool take_kernel_close_notify(int socket) {
  AlertMessage message;
  return ::recvmsg(socket, &message.header, MSG_DONTWAIT) == sizeof(Alert) &&
         message.record_type() == kAlertRecord && message.alert == kCloseNotify;
}

}  // namespace velocity::tls
