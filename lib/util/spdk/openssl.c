/* SPDX-License-Identifier: BSD-3-Clause */

/* Stands between SPDK and OpenSSL, in a program that links with TLS_LIBS. */

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/socket.h>

/* The linker sends SPDK's calls to the second of each pair. */
int real_read(SSL *ssl, void *buf, int len) __asm__("__real_SSL_read");
int read_afresh(SSL *ssl, void *buf, int len) __asm__("__wrap_SSL_read");
int real_write(SSL *ssl, const void *buf, int len) __asm__("__real_SSL_write");
int write_afresh(SSL *ssl, const void *buf, int len) __asm__("__wrap_SSL_write");
int real_set_fd(SSL *ssl, int fd) __asm__("__real_SSL_set_fd");
int set_quiet_fd(SSL *ssl, int fd) __asm__("__wrap_SSL_set_fd");

/* A socket that is written with MSG_NOSIGNAL. OpenSSL's own would raise SIGPIPE. */
static BIO_METHOD *g_quiet_socket;

/*
 * SSL_get_error() reports whatever is in the thread's queue of errors, which SPDK never empties.
 * One refused handshake would then break the thread's other connections, when next they must wait.
 */
static void
forget_errors(void)
{
	if (ERR_peek_error() != 0) {
		ERR_clear_error();
	}
}

int
read_afresh(SSL *ssl, void *buf, int len)
{
	forget_errors();
	return real_read(ssl, buf, len);
}

int
write_afresh(SSL *ssl, const void *buf, int len)
{
	forget_errors();
	return real_write(ssl, buf, len);
}

static int
quiet_write(BIO *bio, const char *buf, int len)
{
	int sent = (int)send(SSL_get_rfd(BIO_get_data(bio)), buf, len, MSG_NOSIGNAL);

	BIO_clear_retry_flags(bio);
	if (BIO_sock_should_retry(sent)) {
		BIO_set_retry_write(bio);
	}
	return sent;
}

static long
quiet_control(BIO *bio, int command, long number, void *pointer)
{
	return command == BIO_CTRL_FLUSH;
}

static void
define_quiet_socket(void)
{
	g_quiet_socket = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "quiet socket");
	if (g_quiet_socket != NULL) {
		BIO_meth_set_write(g_quiet_socket, quiet_write);
		BIO_meth_set_ctrl(g_quiet_socket, quiet_control);
	}
}

int
set_quiet_fd(SSL *ssl, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int done = real_set_fd(ssl, fd);
	BIO *bio = NULL;

	pthread_once(&once, define_quiet_socket);
	/* Kernel TLS needs OpenSSL's own socket. */
	if (done && g_quiet_socket != NULL && !(SSL_get_options(ssl) & SSL_OP_ENABLE_KTLS)) {
		bio = BIO_new(g_quiet_socket);
	}
	if (bio != NULL) {
		BIO_set_data(bio, ssl);
		BIO_set_init(bio, 1);
		SSL_set0_wbio(ssl, bio);
	}
	return done;
}
