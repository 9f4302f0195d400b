/* A signing service on OpenSSL: keys shared between certificates, contexts and chains of BIOs. */
/* packages: openssl */
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

struct identity {
	EVP_PKEY *key;
	X509 *certificate;
};

static X509 *last_seen;
static int total;

static X509 *certify(EVP_PKEY *key)
{
	X509 *made = X509_new();

	X509_gmtime_adj(X509_getm_notBefore(made), 0);
	X509_gmtime_adj(X509_getm_notAfter(made), 60);
	X509_set_pubkey(made, key);
	X509_sign(made, key, NULL);
	return made;
}

static void identity_init(struct identity *identity)
{
	identity->key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519"); /* takes: key */
	identity->certificate = certify(identity->key);		  /* takes: certificate */
}

static void identity_clear(struct identity *identity)
{
	X509_free(identity->certificate); /* gives: certificate */
	EVP_PKEY_free(identity->key);	  /* gives: key */
}

static X509 *transmit(X509 *certificate)
{
	BIO *wire = BIO_new(BIO_s_mem()); /* takes: wire */
	X509 *copy;

	PEM_write_bio_X509(wire, certificate);
	copy = PEM_read_bio_X509(wire, NULL, NULL, NULL);
	BIO_free(wire); /* gives: wire */
	return copy;
}

static void remember(X509 *peer)
{
	X509_up_ref(peer);    /* takes: seen */
	X509_free(last_seen); /* gives: seen */
	last_seen = peer;
}

static int verify(X509 *peer)
{
	EVP_PKEY *public = X509_get_pubkey(peer);	     /* takes: public */
	EVP_MD *digest = EVP_MD_fetch(NULL, "SHA256", NULL); /* takes: digest */
	unsigned char print[EVP_MAX_MD_SIZE];
	int is_good = X509_verify(peer, public);

	X509_digest(peer, digest, print, NULL);
	EVP_MD_free(digest);   /* gives: digest */
	EVP_PKEY_free(public); /* gives: public */
	return is_good;
}

static void handshake(const struct identity *identity, int number)
{
	X509 *received = transmit(identity->certificate); /* takes: received */

	total += verify(received);
	if (number % 2)
		remember(received);
	X509_free(received); /* gives: received */
	/* extra: if (number == 2) X509_free(identity->certificate); */
	total++;
}

int main(void)
{
	for (int user = 0; user < 4; user++) {
		struct identity identity;

		identity_init(&identity);
		for (int number = 0; number < 3; number++)
			handshake(&identity, number);
		identity_clear(&identity);
	}
	X509_free(last_seen); /* gives: seen */
	return printf("%d\n", total) < 0;
}
