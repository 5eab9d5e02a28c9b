import pytest

from plugins.module_utils._host.etcd.client import EtcdClient, RequestFailed


def test_a_password_goes_to_no_server_that_cannot_be_verified():
    etcd_client = EtcdClient({"client_urls": ["https://127.0.0.1:9"]}, {"user": "root", "password": "s3cr3t"})
    etcd_client.url = "https://127.0.0.1:9"
    with pytest.raises(RequestFailed, match="login was not sent"):
        etcd_client.call("/maintenance/status")
