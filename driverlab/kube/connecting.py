"""The connections to one API server, made as kubectl makes them."""

import ssl
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from urllib3 import PoolManager


def configuration_in(kubeconfig: str, context: str | None) -> Any:
    from kubernetes import client, config

    configuration = client.Configuration()
    config.load_kube_config(kubeconfig, context, configuration, persist_config=False)
    return configuration


def pool(configuration: Any) -> "PoolManager":
    from kubernetes.client.rest import RESTClientObject

    if (host := urlsplit(configuration.host).hostname) in ("127.0.0.1", "localhost", "::1"):
        configuration.no_proxy = host
    configuration.connection_pool_maxsize = 32
    configuration.keep_alive = True
    made: PoolManager = RESTClientObject(configuration).pool_manager
    if configuration.verify_ssl and configuration.ssl_ca_cert and _is_strict():
        made.connection_pool_kw.update(
            ssl_context=_context(configuration), ca_certs=None, cert_file=None, key_file=None
        )
    return made


def _is_strict() -> bool:
    """As Python is from 3.13 on. It then refuses an authority with no key identifier, as older EKS clusters have."""
    from urllib3.util import create_urllib3_context

    return bool(create_urllib3_context().verify_flags & ssl.VERIFY_X509_STRICT)


def _context(configuration: Any) -> ssl.SSLContext:
    from urllib3.util import create_urllib3_context

    context = create_urllib3_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.load_verify_locations(configuration.ssl_ca_cert)
    if configuration.cert_file:
        context.load_cert_chain(configuration.cert_file, configuration.key_file)
    return context
