// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/tang/http.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <curl/curl.h>

#include "base/text.h"

#define unreachable_because(job, ...) bc_tang_fail(job, BCS_TOKEN_UNREACHABLE, __VA_ARGS__)

static bool has_room(const struct bc_tang_answer *answer, size_t size)
{
	return size <= BC_TANG_ANSWER_MAX - answer->header_size - answer->size;
}

static size_t count_header(char *bytes, size_t one, size_t size, void *data)
{
	struct bc_tang_answer *answer = data;

	(void)bytes, (void)one;
	if (!has_room(answer, size))
		return CURL_WRITEFUNC_ERROR;
	answer->header_size += size;
	return size;
}

static size_t keep_body(char *bytes, size_t one, size_t size, void *data)
{
	struct bc_tang_answer *answer = data;

	(void)one;
	if (!has_room(answer, size))
		return CURL_WRITEFUNC_ERROR;
	memcpy(answer->body + answer->size, bytes, size);
	answer->size += size;
	return size;
}

/*
 * Unless asked to, libcurl follows no redirect, decompresses nothing and reads no .netrc. The proxy
 * variables and CURL_CA_BUNDLE count, as they do for clevis, which runs curl.
 */
static CURLcode perform(CURL *curl, const char *url, long timeout, struct bc_tang_answer *answer)
{
	const char *authorities = secure_getenv("CURL_CA_BUNDLE");
	CURLcode code = curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");

	code = code ?: curl_easy_setopt(curl, CURLOPT_URL, url);
	code = code ?: curl_easy_setopt(curl, CURLOPT_TIMEOUT, timeout);
	/* Or a name server that does not answer would be waited for after the timeout. */
	code = code ?: curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
	code = code ?: curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, count_header);
	code = code ?: curl_easy_setopt(curl, CURLOPT_HEADERDATA, answer);
	code = code ?: curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
	code = code ?: curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
	if (authorities && *authorities)
		code = code ?: curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
	return code ?: curl_easy_perform(curl);
}

/* curl_easy_strerror() is fixed text. libcurl's fuller messages may quote the server. */
static int explain(struct bc_token_job *job, CURLcode code, long status)
{
	if (status / 100 == 3)
		return unreachable_because(
			job, "answers with a redirect, which is never followed; use its final URL");
	if (status > 200)
		return unreachable_because(
			job, "answers with HTTP status %ld; check the URL and the server's log",
			status);
	switch (code) {
	case CURLE_OK:
		return 0;
	case CURLE_URL_MALFORMAT:
		return unreachable_because(job, "has a malformed URL; check its host and port");
	case CURLE_OPERATION_TIMEDOUT:
		return unreachable_because(
			job, "did not answer within %s; check the network and the server",
			bc_duration_text(job->timeout).text);
	case CURLE_WRITE_ERROR:
		return unreachable_because(
			job, "sent more than 64 KiB; check that the URL is that of a Tang server");
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return unreachable_because(
			job,
			"has a TLS certificate that is not trusted for that name; check the URL, the clock and this system's CA certificates");
	default:
		return unreachable_because(
			job,
			"cannot be reached (%s); check the network, any proxy, and that the server runs",
			curl_easy_strerror(code));
	}
}

int bc_tang_request(struct bc_token_job *job, const char *path, const char *jwk,
		    struct bc_tang_answer *answer)
{
	struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/jwk+json");
	const char *base = job->record.tang.url;
	CURL *curl = curl_easy_init();
	CURLcode code = curl && headers ? CURLE_OK : CURLE_OUT_OF_MEMORY;
	char url[2 * BC_TANG_URL_MAX];
	int length = strlen(base);
	long status = 0;

	while (length && base[length - 1] == '/')
		length--;
	snprintf(url, sizeof(url), "%.*s/%s", length, base, path);
	answer->size = answer->header_size = 0;
	if (jwk) {
		code = code ?: curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
		code = code ?: curl_easy_setopt(curl, CURLOPT_POSTFIELDS, jwk);
	}
	/* libcurl counts milliseconds in an int. */
	code = code ?: perform(curl, url, MIN(job->timeout, INT_MAX / 1000), answer);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_cleanup(curl);
	curl_slist_free_all(headers);
	answer->not_found = status == 404;
	return answer->not_found ? 0 : explain(job, code, status);
}
