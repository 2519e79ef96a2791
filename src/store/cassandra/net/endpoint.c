#include "store/cassandra/net/endpoint.h"

#include <arpa/inet.h>
#include <netdb.h>

dv_slice dv_cql_endpoint_address(const dv_cql_endpoint *endpoint)
{
    if (endpoint->address.any.sa_family == AF_INET)
        return (dv_slice){(const char *)&endpoint->address.v4.sin_addr, 4};
    return (dv_slice){(const char *)&endpoint->address.v6.sin6_addr, 16};
}

unsigned dv_cql_endpoint_port(const dv_cql_endpoint *endpoint)
{
    bool v4 = endpoint->address.any.sa_family == AF_INET;
    return ntohs(v4 ? endpoint->address.v4.sin_port : endpoint->address.v6.sin6_port);
}

static const char *label(const char *host, unsigned port, dv_arena *arena)
{
    return dv_arena_printf(arena, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port);
}

dv_cql_endpoint dv_cql_endpoint_at(dv_slice address, unsigned port, dv_arena *arena)
{
    dv_cql_endpoint endpoint = {0};
    if (address.size == 4) {
        endpoint.address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&endpoint.address.v4.sin_addr, address.data, 4);
    } else {
        endpoint.address.v6 =
            (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        memcpy(&endpoint.address.v6.sin6_addr, address.data, 16);
    }
    char *host = dv_arena_alloc(arena, INET6_ADDRSTRLEN);
    endpoint.host = inet_ntop(endpoint.address.any.sa_family, address.data, host, INET6_ADDRSTRLEN);
    endpoint.label = label(host, port, arena);
    return endpoint;
}

dv_cql_endpoint dv_cql_endpoint_behind(const dv_cql_endpoint *proxy, const char *server_name,
                                       dv_arena *arena)
{
    dv_cql_endpoint endpoint = *proxy;
    endpoint.server_name = dv_arena_copy(arena, dv_slice_of(server_name));
    endpoint.label = dv_arena_printf(
        arena, "%s (node %s)", label(proxy->host, dv_cql_endpoint_port(proxy), arena), server_name);
    return endpoint;
}

bool dv_cql_split_place(const char *text, unsigned default_port, dv_cql_place_name *name,
                        dv_arena *arena)
{
    g_autofree char *url = g_strconcat("//", text, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (g_hostname_is_ip_address(text))
        host = g_strdup(text);
    else if (strpbrk(text, "@/?#%") ||
             !g_uri_split(url, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, NULL, NULL, NULL,
                          NULL) ||
             !host || !*host || port == 0)
        return false;
    name->host = dv_arena_copy(arena, dv_slice_of(host));
    name->port = port > 0 ? (unsigned)port : default_port;
    name->label = label(host, name->port, arena);
    return true;
}

void dv_cql_add_endpoint(dv_cql_endpoints *list, dv_cql_endpoint endpoint, dv_arena *arena)
{
    /* It is full whenever its count is a power of two. */
    if ((list->count & (list->count - 1)) == 0) {
        dv_cql_endpoint *items = dv_arena_new(arena, dv_cql_endpoint, 2 * list->count + 1);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = endpoint;
}

bool dv_cql_resolve(const dv_cql_place_name *name, dv_cql_endpoints *found, dv_arena *arena,
                    dv_error *err)
{
    struct addrinfo *first;
    g_autofree char *service = g_strdup_printf("%u", name->port);
    int status =
        getaddrinfo(name->host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &first);
    if (status != 0)
        return dv_fail(err, "cannot find the Cassandra host %s: %s", name->host,
                       gai_strerror(status));
    for (const struct addrinfo *item = first; item; item = item->ai_next) {
        dv_cql_endpoint point = {.host = name->host, .label = name->label};
        memcpy(&point.address, item->ai_addr, MIN(item->ai_addrlen, sizeof point.address));
        dv_cql_add_endpoint(found, point, arena);
    }
    freeaddrinfo(first);
    return true;
}

const dv_cql_endpoint *dv_cql_find_endpoint(const dv_cql_endpoints *list,
                                            const dv_cql_endpoint *endpoint)
{
    for (size_t i = 0; i < list->count; i++)
        if (dv_slice_equal(dv_cql_endpoint_address(&list->items[i]),
                           dv_cql_endpoint_address(endpoint)) &&
            dv_cql_endpoint_port(&list->items[i]) == dv_cql_endpoint_port(endpoint))
            return &list->items[i];
    return NULL;
}
