# OpenSSL's libcrypto and libssl. T_free is the put. ASN.1 templates also make X509 and X509_CRL
# objects, inside others; those are tracked from their first get or put.

[X509]
new = X509_new*, X509_dup, d2i_X509, d2i_X509_AUX, d2i_X509_bio, d2i_X509_fp,
	PEM_read_X509, PEM_read_X509_AUX, PEM_read_bio_X509, PEM_read_bio_X509_AUX
get = X509_up_ref
put = X509_free
count = auto
births = some
revives = no

[X509_CRL]
new = X509_CRL_new*, X509_CRL_dup, d2i_X509_CRL, d2i_X509_CRL_bio, d2i_X509_CRL_fp,
	PEM_read_X509_CRL, PEM_read_bio_X509_CRL
get = X509_CRL_up_ref
put = X509_CRL_free
count = auto
births = some
revives = no

[X509_STORE]
new = X509_STORE_new
get = X509_STORE_up_ref
put = X509_STORE_free
count = auto
revives = no

[EVP_PKEY]
new = EVP_PKEY_new
get = EVP_PKEY_up_ref
put = EVP_PKEY_free
count = auto
revives = no

[BIO]
new = BIO_new, BIO_new_ex
get = BIO_up_ref
put = BIO_free
count = auto
revives = no

[RSA]
new = RSA_new, RSA_new_method
get = RSA_up_ref
put = RSA_free
count = auto
births = some
revives = no

[DSA]
new = DSA_new, DSA_new_method
get = DSA_up_ref
put = DSA_free
count = auto
births = some
revives = no

[DH]
new = DH_new, DH_new_method
get = DH_up_ref
put = DH_free
count = auto
births = some
revives = no

[EC_KEY]
new = EC_KEY_new*
get = EC_KEY_up_ref
put = EC_KEY_free
count = auto
births = some
revives = no

[EVP_MD]
new = EVP_MD_fetch
get = EVP_MD_up_ref
put = EVP_MD_free
count = auto
births = some
revives = no

[EVP_CIPHER]
new = EVP_CIPHER_fetch
get = EVP_CIPHER_up_ref
put = EVP_CIPHER_free
count = auto
births = some
revives = no

[EVP_MAC]
new = EVP_MAC_fetch
get = EVP_MAC_up_ref
put = EVP_MAC_free
count = auto
births = some
revives = no

[EVP_KDF]
new = EVP_KDF_fetch
get = EVP_KDF_up_ref
put = EVP_KDF_free
count = auto
births = some
revives = no

[SSL_CTX]
new = SSL_CTX_new*
get = SSL_CTX_up_ref
put = SSL_CTX_free
count = auto
revives = no

[SSL]
new = SSL_new
get = SSL_up_ref
put = SSL_free
count = auto
births = some
revives = no

[SSL_SESSION]
new = SSL_SESSION_new, SSL_SESSION_dup
get = SSL_SESSION_up_ref
put = SSL_SESSION_free
count = auto
births = some
revives = no
